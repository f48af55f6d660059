#pragma once

#include <string>

#include "config/settings.h"

// What the server and its clients have in common.
namespace spillway {

struct ApiAddress {
  std::string path;  // of a UNIX socket; empty for TCP
  HostPort tcp;
};

// Reads "unix:PATH" or "HOST:PORT". Throws SettingsError.
ApiAddress parse_api_address(const std::string& text);

// The contents of TlsFiles.
struct TlsPems {
  std::string certificate;
  std::string key;
  std::string ca;
};

// Reads the files that are set. Throws SettingsError for any that gRPC could not use, which gRPC
// itself would show only as failing connections.
TlsPems read_tls(const TlsFiles& files);

// Sends gRPC's own lines to our log, at the debug level.
void adopt_grpc_log();

}  // namespace spillway
