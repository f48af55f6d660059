#pragma once

#include <spillway/v1/audit.pb.h>

#include <string>

#include "agent/client/connection.h"

namespace spillway {

// Each returns the exit status, or throws as throw_unless_ok does.
int status_command(const ConnectOptions& options, bool json);
int set_command(const ConnectOptions& options, const std::string& key, const std::string& value);
// Runs until the agent exits or standard output is closed.
int events_command(const ConnectOptions& options, const std::string& filter, bool json);

// The answer is as it came, unchecked.
v1::ChallengeResponse send_challenge(const ConnectOptions& options,
                                     const v1::ChallengeRequest& request);

}  // namespace spillway
