#pragma once

#include <span>

#include "config/loader.h"
#include "config/schema.h"

namespace spillway {

// The audit section.
std::span<const SettingKey> audit_keys();

// Checks the keys against each other, once every source has been read. Throws SettingsError.
void check_audit(const AuditSettings& audit, std::span<const Override> flags);

}  // namespace spillway
