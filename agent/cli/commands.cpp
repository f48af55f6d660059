#include "agent/cli/commands.h"

#include <spdlog/spdlog.h>

#include <cstdio>

#include "agent/export/summary.h"
#include "agent/export/table.h"
#include "agent/loop/agent.h"
#include "agent/loop/settings_loading.h"
#include "agent/system/files.h"

namespace spillway {
namespace {

// The table comes first, so that the figures are seen even if the file cannot be written.
void report(const Snapshot& snapshot, const std::optional<std::string>& summary_file) {
  (void)std::fputs(render_table(snapshot).c_str(), stderr);
  if (summary_file) write_file_atomically(*summary_file, render_summary(snapshot));
}

}  // namespace

int run_command(const SettingsSources& sources, const ScopeRequest& scope,
                const std::optional<std::string>& summary_file) {
  LaterFiles files;
  if (summary_file) check_writable(*summary_file);
  if (summary_file && *summary_file != "-") files.written.push_back(*summary_file);
  Agent agent(sources, scope, std::move(files));
  const int status = agent.run();
  report(agent.summary(), summary_file);
  return status;
}

int replay_command(const SettingsSources& sources, const ReplayOptions& options,
                   const std::optional<std::string>& summary_file) {
  const Settings settings = read_settings(sources);
  spdlog::set_level(spdlog::level::from_str(settings.log_level));
  if (summary_file) check_writable(*summary_file);
  const ReplayResult result = replay(options, settings);
  report(result.snapshot, summary_file);
  if (result.damage.empty()) return 0;
  spdlog::error("the capture is damaged: {}; the figures cover what came before", result.damage);
  return kFailure;
}

int check_config_command(const SettingsSources& sources) {
  const Settings settings = read_settings(sources);
  check_settings(settings);
  write_file_atomically("-", to_yaml(settings));
  return 0;
}

}  // namespace spillway
