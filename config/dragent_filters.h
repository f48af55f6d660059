#pragma once

#include <string>
#include <vector>

#include "config/settings.h"
#include "config/yaml_tree.h"

// The include and exclude lists of a dragent.yaml. A rule on a field that Spillway does not know is
// left out, with a warning. Both parsers throw SettingsError.
namespace spillway {

// Moves an `all` that is lined up with the `include:` or `exclude:` above it to under that key.
void indent_bare_all(std::vector<std::string>& lines);

std::vector<FilterRule> parse_container_filter(const YamlNode& node,
                                               std::vector<std::string>& warnings);
YamlNode print_container_filter(const std::vector<FilterRule>& rules);

std::vector<PriorityRule> parse_process_filter(const YamlNode& node,
                                               std::vector<std::string>& warnings);

}  // namespace spillway
