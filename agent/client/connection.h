#pragma once

#include <string>

#include "config/settings.h"

namespace spillway {

struct ConnectOptions {
  std::string address = std::string(kDefaultGrpcAddress);  // "unix:PATH" or "HOST:PORT"
  TlsFiles tls;
};

}  // namespace spillway
