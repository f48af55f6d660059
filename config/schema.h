#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "config/settings.h"
#include "config/yaml_tree.h"

namespace spillway {

// All that is known about one key. The file, variables, flags, printing and reload go by it.
struct SettingKey {
  // A list has no SPILLWAY_* variable. Secrets are a map whose values are never shown.
  enum class Shape : std::uint8_t { kScalar, kList, kSecrets };
  enum class Applies : std::uint8_t { kOnReload, kOnRestart };

  // What a value is parsed into.
  struct Target {
    Settings& settings;
    unsigned cpu_count;
    std::string_view directory{};  // of the file, if the value is from one
  };

  std::string_view name;  // dotted
  Shape shape;
  Applies applies;
  // Throws SettingsError before it changes anything.
  void (*parse)(const YamlNode& value, Target target);
  YamlNode (*print)(const Settings& settings);
  bool parsed_last = false;  // it can set other keys, and wins over those of the same source
};

// Every key, in the order of printing. Those of one section are adjacent.
std::span<const SettingKey> setting_keys();

}  // namespace spillway
