#pragma once

#include <string>

#include "config/settings.h"

namespace spillway {

// The contents of TlsFiles. Empty is unset.
struct TlsPems {
  std::string certificate;
  std::string key;
  std::string ca;
};

// TLS libraries notice a bad file only when they connect, and do not say which. Throws
// SettingsError, naming the setting as `prefix` followed by certificate, key or ca.
TlsPems read_tls(const TlsFiles& files, const std::string& prefix);

}  // namespace spillway
