#pragma once

#include <string_view>

#include "config/loader.h"
#include "config/yaml_tree.h"

namespace spillway {

// As parse_yaml, but also reads a filter's bare `all` that is lined up with its verb, which is not
// YAML.
YamlNode parse_settings_yaml(std::string_view bytes, std::string_view source);

// If the file, or without one the environment, is meant for Sysdig's agent, applies what it says to
// `loaded`. Returns what is left of `root`, which is Spillway's own keys. Throws SettingsError.
YamlNode take_dragent_keys(YamlNode root, const SettingsSources& sources,
                           std::string_view directory, LoadedSettings& loaded);

}  // namespace spillway
