// An input is a settings file, or after a first line of "=NAME" the value of that key or variable.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "agent/system/text.h"
#include "config/loader.h"
#include "tests/fuzz/require.h"

namespace spillway {
namespace {

constexpr unsigned kCpus = 4;

void check_message(std::string_view message) {
  require(message.find_first_of("\r\n") == std::string_view::npos, "a message is one line",
          message);
  require(repair_utf8(message) == message, "a message is UTF-8", message);
}

std::optional<Settings> load(std::string_view text, const SettingsSources& sources) {
  try {
    LoadedSettings loaded = load_settings_text(text, sources);
    for (const std::string& warning : loaded.warnings) check_message(warning);
    return std::move(loaded.settings);
  } catch (const SettingsError& error) {
    const std::string_view message = error.what();
    check_message(message);
    require(message.find("; ") != std::string_view::npos, "a refusal has a remedy", message);
    return std::nullopt;
  }
}

std::optional<Settings> load_input(std::string_view input) {
  if (!input.starts_with('=')) return load(input, {.file = "/etc/a.yaml", .cpu_count = kCpus});
  const std::size_t end = std::min(input.find('\n'), input.size());
  const std::string name(input.substr(1, end - 1));
  const std::string value(input.substr(std::min(end + 1, input.size())));
  SettingsSources sources{.cpu_count = kCpus};
  if (!name.empty() && name[0] >= 'A' && name[0] <= 'Z') {
    // These two make Sysdig's other variables count.
    sources.environment = {{"ACCESS_KEY", "k"}, {"COLLECTOR", "c"}};
    sources.environment[name] = value;
  } else {
    sources.flags = {{name, value, "--flag"}};
  }
  return load("", sources);
}

void check_round_trip(Settings settings) {
  // Secrets are printed as a placeholder, which is refused.
  settings.otlp.headers.clear();
  if (settings.sysdig) settings.sysdig->web.users.clear();
  const std::string printed = to_yaml(settings);
  try {
    // With no file there is no folder for relative paths to be resolved against.
    const std::string again = to_yaml(load_settings_text(printed, {.cpu_count = kCpus}).settings);
    require(again == printed, "printed settings load unchanged", printed + "---\n" + again);
  } catch (const SettingsError& error) {
    require(false, "printed settings load", printed + error.what());
  }
}

}  // namespace
}  // namespace spillway

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (auto settings = spillway::load_input({reinterpret_cast<const char*>(data), size})) {
    spillway::check_round_trip(std::move(*settings));
  }
  return 0;
}
