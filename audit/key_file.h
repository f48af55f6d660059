#pragma once

#include <string>

#include "audit/crypto.h"
#include "audit/error.h"

namespace spillway::audit {

// Writes a private key to `path` and its public key to `path`.pub. It replaces neither.
void generate_key(const std::string& path);

PublicKey read_public_key(const std::string& path);

}  // namespace spillway::audit
