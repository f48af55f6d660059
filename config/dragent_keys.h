#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "config/loader.h"
#include "config/yaml_tree.h"

namespace spillway {

// The values of a dragent.yaml that Spillway honours, by dotted name.
struct DragentValues {
  std::map<std::string, YamlNode, std::less<>> by_name;

  // Null if the key is absent.
  [[nodiscard]] const YamlNode* find(std::string_view name) const;
  // Null too if it has no value, as in the files that templates write.
  [[nodiscard]] const YamlNode* given(std::string_view name) const;
  [[nodiscard]] bool is_true(std::string_view name) const;
};

// Turns the values into settings, and sets `settings.sysdig`. Throws SettingsError.
void apply_dragent_values(const DragentValues& values, std::string_view directory,
                          LoadedSettings& loaded);

// The top-level keys that load to the same settings.
std::vector<YamlNode> print_dragent_keys(const SysdigSettings& sysdig);

}  // namespace spillway
