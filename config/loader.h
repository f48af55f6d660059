#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/settings.h"

namespace spillway {

// One setting given outside the file. The value is read as the file's would be.
struct Override {
  std::string key;  // as in the YAML, such as "prometheus.listen"
  std::string value;
  std::string origin;  // for messages, such as "--listen"
};

struct SettingsSources {
  std::optional<std::string> file;
  std::map<std::string, std::string> environment;
  std::vector<Override> flags;
  unsigned cpu_count = 1;  // what a percentage is of
};

struct LoadedSettings {
  Settings settings;
  std::vector<std::string> warnings;
};

// Flags override the environment, which overrides the file. Throws SettingsError.
LoadedSettings load_settings(const SettingsSources& sources);

// The same, with the file's content given. `sources.file` only names it in messages.
LoadedSettings load_settings_text(std::string_view text, const SettingsSources& sources);

// A list or a map is given as YAML text. Changes one setting, or throws SettingsError and changes
// nothing.
void apply_override(const Override& change, unsigned cpu_count, Settings& settings);

// Whether a reload or `set` can change this key. False for an unknown key.
bool applies_while_running(std::string_view key);

// The settings as a file that loads to the same settings, but for the secrets in it.
std::string to_yaml(const Settings& settings);

// The keys that differ, and that a reload cannot apply.
std::vector<std::string_view> keys_needing_restart(const Settings& running, const Settings& wanted);

}  // namespace spillway
