#pragma once

#include <span>

#include "config/schema.h"

namespace spillway {

// The grpc and otlp sections.
std::span<const SettingKey> export_keys();

}  // namespace spillway
