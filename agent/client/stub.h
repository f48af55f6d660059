#pragma once

#include <grpcpp/support/status.h>

#include <memory>

#include "agent/client/connection.h"
#include "spillway/v1/agent.grpc.pb.h"

namespace spillway {

// Throws SettingsError for bad options. Nothing is dialled until the first call.
std::unique_ptr<v1::Agent::Stub> connect(const ConnectOptions& options);

// Throws SettingsError if the request was at fault, and otherwise std::runtime_error.
void throw_unless_ok(const grpc::Status& status, const ConnectOptions& options);

}  // namespace spillway
