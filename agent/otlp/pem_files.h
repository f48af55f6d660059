#pragma once

#include <string>

#include "config/settings.h"

namespace spillway {

// The contents of TlsFiles. Empty is unset.
struct OtlpPems {
  std::string certificate;
  std::string key;
  std::string ca;
};

// gRPC would notice a bad file only when it connects, and not say which. Throws SettingsError.
OtlpPems read_otlp_pems(const TlsFiles& files);

}  // namespace spillway
