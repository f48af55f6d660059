#pragma once

#include <optional>
#include <string>

#include "agent/client/connection.h"

namespace spillway {

// Each returns the exit status, or throws SettingsError or std::runtime_error.
int audit_keygen_command(const std::string& path);
int audit_show_command(const std::string& directory);
int audit_verify_command(const std::string& directory, const std::string& public_key,
                         const std::optional<std::string>& head_file);
int audit_challenge_command(const ConnectOptions& options, const std::string& public_key,
                            const std::string& head_file);

}  // namespace spillway
