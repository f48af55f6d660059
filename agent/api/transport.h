#pragma once

#include <string>

#include "agent/system/tls_files.h"
#include "config/settings.h"

// What the server and its clients have in common.
namespace spillway {

struct ApiAddress {
  std::string path;  // of a UNIX socket; empty for TCP
  HostPort tcp;
};

// Reads "unix:PATH" or "HOST:PORT". Throws SettingsError.
ApiAddress parse_api_address(const std::string& text);

// Sends gRPC's own lines to our log, at the debug level.
void adopt_grpc_log();

}  // namespace spillway
