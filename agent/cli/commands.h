#pragma once

#include <optional>
#include <string>

#include "agent/loop/replay.h"
#include "agent/loop/subject.h"
#include "config/loader.h"

namespace spillway {

inline constexpr int kFailure = 1;
inline constexpr int kUsageError = 2;

// Each returns the exit status, or throws SettingsError or std::runtime_error.
int run_command(const SettingsSources& sources, const ScopeRequest& scope,
                const std::optional<std::string>& summary_file);
int replay_command(const SettingsSources& sources, const ReplayOptions& options,
                   const std::optional<std::string>& summary_file);
int check_config_command(const SettingsSources& sources);

}  // namespace spillway
