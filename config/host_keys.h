#pragma once

#include <span>

#include "config/schema.h"

namespace spillway {

// cluster, tags and the containers section.
std::span<const SettingKey> host_keys();

// A map, or "KEY:VALUE,KEY:VALUE". A repeated key's values are joined with commas.
decltype(Settings::tags) parse_tags(const YamlNode& node);

}  // namespace spillway
