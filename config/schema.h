#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "config/settings.h"
#include "config/yaml_tree.h"

namespace spillway {

// All that is known about one key. The file, variables, flags, printing and reload go by it.
struct SettingKey {
  // Only a scalar has a SPILLWAY_* variable.
  enum class Shape : std::uint8_t { kScalar, kList };
  enum class Applies : std::uint8_t { kOnReload, kOnRestart };

  // What a value is parsed into.
  struct Target {
    Settings& settings;
    unsigned cpu_count;
  };

  std::string_view name;  // dotted
  Shape shape;
  Applies applies;
  // Throws SettingsError before it changes anything.
  void (*parse)(const YamlNode& value, Target target);
  YamlNode (*print)(const Settings& settings);
};

// Every key, in the order of printing. Those of one section are adjacent.
std::span<const SettingKey> setting_keys();

}  // namespace spillway
