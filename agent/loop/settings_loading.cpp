#include "agent/loop/settings_loading.h"

#include <spdlog/spdlog.h>

#include "agent/api/server.h"
#include "agent/export/http_server.h"
#include "agent/sinsp/inspector.h"
#include "agent/sysdig/sysdig_metrics.h"
#include "agent/system/text.h"
#include "policies/registry.h"

namespace spillway {

Settings read_settings(const SettingsSources& sources) {
  LoadedSettings loaded = load_settings(sources);
  for (const std::string& warning : loaded.warnings) spdlog::warn("{}", warning);
  return std::move(loaded.settings);
}

std::unique_ptr<Policy> load_policy(const std::string& name,
                                    const std::function<void()>& on_fallback) {
  std::unique_ptr<Policy> policy;
  try {
    policy = make_policy(name);
  } catch (const std::invalid_argument& error) {
    throw SettingsError(printable(error.what()));
  }
  policy->on_fallback = [on_fallback](std::string_view reason) {
    spdlog::error("falling back to the fair policy: {}", printable(reason));
    if (on_fallback) on_fallback();
  };
  return policy;
}

void check_settings(const Settings& settings) {
  Analyzer analyzer(SysdigMetrics::remaining_room(settings));
  Inspector inspector(analyzer);
  const Priorities priorities(inspector.filters(), settings.priorities);
  inspector.calls().add_metrics(settings.custom_metrics, analyzer);
  load_policy(settings.policy);
  if (settings.sysdig) check_web_security(settings.sysdig->web);
  const std::string address = settings.grpc.listen.value_or("off");
  if (address != "off") check_api_address(address, settings.grpc.tls);
}

}  // namespace spillway
