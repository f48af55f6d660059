#pragma once

#include <vector>

#include "config/settings.h"
#include "config/yaml_tree.h"

namespace spillway {

// Checks names and limits. Only libsinsp can check the filters and fields. Throws SettingsError.
std::vector<CustomMetricSettings> parse_custom_metrics(const YamlNode& node);

YamlNode print_custom_metrics(const Settings& settings);

}  // namespace spillway
