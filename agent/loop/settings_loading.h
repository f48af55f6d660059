#pragma once

#include <functional>
#include <memory>
#include <string>

#include "config/loader.h"
#include "policies/policy.h"

// From settings to the things that they name. All of these throw SettingsError.

namespace spillway {

// Logs the warnings.
Settings read_settings(const SettingsSources& sources);

// If the policy later gives up, that is logged and `on_fallback` is called.
std::unique_ptr<Policy> load_policy(const std::string& name,
                                    const std::function<void()>& on_fallback = {});

// Everything that can be checked without tracing or listening.
void check_settings(const Settings& settings);

}  // namespace spillway
