#include "config/dragent.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "config/dragent_filters.h"
#include "config/dragent_keys.h"
#include "config/message.h"
#include "config/schema.h"
#include "config/text.h"
#include "config/values.h"

namespace spillway {
namespace {

using Kind = YamlNode::Kind;
using Names = std::span<const std::string_view>;

constexpr auto kHonoured = std::to_array<std::string_view>(
    {"tags", "k8s_cluster_name", "log.console_priority", "feature.mode", "use_container_filter",
     "container_filter", "process.flush_filter_enabled", "process.flush_filter",
     "blacklisted_ports", "statsd.blacklisted_ports", "watchdog.max_memory_usage_mb", "status_host",
     "status_port", "prometheus_exporter.enabled", "prometheus_exporter.listen_url",
     "prometheus_exporter.export_health_metrics", "prometheus_exporter.basic_auth_users",
     "prometheus_exporter.tls_server_config"});

struct Unsupported {
  std::string_view name;
  std::string_view reason;
};

constexpr std::string_view kNoBackend = "nothing is sent to Sysdig; scrape /metrics instead";
constexpr std::array kUnsupported{
    Unsupported{"customerid", kNoBackend},
    Unsupported{"collector", kNoBackend},
    Unsupported{"collector_port", kNoBackend},
    Unsupported{"ssl", kNoBackend},
    Unsupported{"ssl_verify_certificate", kNoBackend},
    Unsupported{"http_proxy", kNoBackend},
    Unsupported{"log.file_priority", "the log goes to standard error"},
    Unsupported{"prometheus.enabled", "have Prometheus scrape other exporters itself"},
    Unsupported{"statsd", "use statsd_exporter"},
    Unsupported{"jmx", "use jmx_exporter"},
    Unsupported{"app_checks", "use each application's exporter"},
    Unsupported{"security", "use Falco"},
    Unsupported{"events", "Spillway reports metrics only"},
    Unsupported{"new_k8s", "pods are named by the container runtime"},
};

constexpr auto kBackendVariables = std::to_array<std::string_view>(
    {"ACCESS_KEY", "COLLECTOR", "COLLECTOR_PORT", "SECURE", "CHECK_CERTIFICATE"});

bool has(Names names, std::string_view name) { return std::ranges::count(names, name) > 0; }

bool has_section(Names names, const std::string& name) {
  return std::ranges::any_of(names, [&](auto key) { return key.starts_with(name + '.'); });
}

std::vector<std::string_view> native_names() {
  std::vector<std::string_view> names;
  for (const SettingKey& key : setting_keys()) names.push_back(key.name);
  return names;
}

const Unsupported* find_unsupported(std::string_view name) {
  for (const Unsupported& key : kUnsupported) {
    if (name == key.name || name.starts_with(fmt::format("{}.", key.name))) return &key;
  }
  return nullptr;
}

// Sysdig's Helm chart nests the filter's keys.
std::string without_nesting(const std::string& name) {
  const bool nested =
      name == "containers.use_container_filter" || name == "containers.container_filter";
  return nested ? name.substr(name.find('.') + 1) : name;
}

bool has_sysdig_key(const YamlNode& map, const std::string& prefix = "") {
  return std::ranges::any_of(map.children, [&](const YamlNode& member) {
    const std::string name = without_nesting(prefix + member.key);
    if (name == "tags") return false;  // ours too
    return has(kHonoured, name) || find_unsupported(name) != nullptr ||
           name == "prometheus_exporter" || has_sysdig_key(member, name + '.');
  });
}

// Empty counts as unset.
std::string variable(const SettingsSources& sources, std::string_view name) {
  const auto found = sources.environment.find(std::string(name));
  return found == sources.environment.end() ? "" : std::string(trim(found->second));
}

bool is_for_sysdig(const YamlNode& root, const SettingsSources& sources) {
  if (root.kind != Kind::kMap && root.kind != Kind::kNull) return false;
  if (has_sysdig_key(root)) return true;
  if (sources.file)
    return std::filesystem::path(*sources.file).filename().string().starts_with("dragent");
  // Other programs use ACCESS_KEY and TAGS too, so neither is enough alone.
  const auto is_set = [&](std::string_view name) { return !variable(sources, name).empty(); };
  return is_set("ADDITIONAL_CONF") ||
         (is_set("ACCESS_KEY") &&
          (is_set("COLLECTOR") || is_set("TAGS") || is_set("SYSDIG_HOST_ROOT")));
}

YamlNode parse_additional_conf(std::string text) {
  for (std::size_t at = text.find("\\n"); at != std::string::npos; at = text.find("\\n", at)) {
    text.replace(at, 2, "\n");
  }
  YamlNode root = parse_settings_yaml(text, "ADDITIONAL_CONF");
  if (root.kind != Kind::kMap && root.kind != Kind::kNull) {
    refuse(root.origin, "the text is not a map of settings", "write 'KEY: VALUE\\nKEY: VALUE'");
  }
  return root;
}

bool asks_for_web_security(const YamlNode& node) {
  return node.key.find("tls_server_config") != std::string::npos ||
         node.key.find("basic_auth_users") != std::string::npos ||
         std::ranges::any_of(node.children, asks_for_web_security);
}

// Sorts a file's keys into ours, Sysdig's that are honoured, and the rest, which get warnings.
class KeySorter {
 public:
  explicit KeySorter(std::vector<std::string>& warnings) : warnings_(warnings) {}

  void sort(YamlNode member, const std::string& name) {
    member.key = name;
    if (has(kHonoured, name)) {
      const auto [first, is_new] = values.by_name.emplace(name, member);
      if (is_new) return;
      refuse(member.origin,
             fmt::format("duplicate key '{}', also set at {}", name, first->second.origin),
             "keep one of them");
    }
    if (has(native_names_, name)) {
      native.children.push_back(std::move(member));
    } else if (member.kind != Kind::kScalar && member.kind != Kind::kList &&
               (has_section(kHonoured, name) || has_section(native_names_, name))) {
      for (const YamlNode& child : member.children) {
        sort(child, without_nesting(name + '.' + child.key));
      }
    } else if (!name.starts_with("x-")) {
      ignore(member);
    }
  }

  DragentValues values;
  YamlNode native{.kind = Kind::kMap};

 private:
  void ignore(const YamlNode& member) {
    // To pass over a slip here could serve in the clear what was meant to be protected.
    if (member.key.starts_with("prometheus_exporter") || asks_for_web_security(member)) {
      refuse(member.origin,
             excerpt(member.key) + " may be meant to protect /metrics, but is unknown",
             "prometheus_exporter takes enabled, listen_url, export_health_metrics, "
             "basic_auth_users and tls_server_config, indented under it");
    }
    const YamlNode* security = member.key == "security.enabled" ? &member
                               : member.key == "security"       ? member.find("enabled")
                                                                : nullptr;
    if (security != nullptr && security->kind != Kind::kNull && parse_bool(*security)) {
      warnings_.push_back(member.origin +
                          ": SECURITY IS NOT SUPPORTED: security.enabled is true, but Spillway "
                          "DETECTS NO THREATS AND ENFORCES NO POLICIES; run Falco beside it");
    } else if (const Unsupported* key = find_unsupported(member.key)) {
      if (has(named_, key->name)) return;
      named_.push_back(key->name);
      warnings_.push_back(
          fmt::format("{}: {} is not supported; {}", member.origin, key->name, key->reason));
    } else if (member.kind == Kind::kNull) {
      // An access key that has slipped onto a line of its own reads as such a key.
      warnings_.push_back(member.origin + ": unknown key with no value, ignored");
    } else {
      std::string_view meant = closest_choice(member.key, native_names_);
      if (meant.empty()) meant = closest_choice(member.key, kHonoured);
      warnings_.push_back(
          fmt::format("{}: unknown key {}, ignored{}", member.origin, excerpt(member.key),
                      meant.empty() ? "" : fmt::format("; did you mean '{}'?", meant)));
    }
  }

  std::vector<std::string>& warnings_;
  std::vector<std::string_view> native_names_ = native_names();
  std::vector<std::string_view> named_;
};

void apply_variables(const SettingsSources& sources, LoadedSettings& loaded) {
  // Of two for one key, the later wins.
  for (const auto& [name, key] : {std::pair{"TAGS", "tags"}, std::pair{"HOST_ROOT", "host_root"},
                                  std::pair{"SYSDIG_HOST_ROOT", "host_root"}}) {
    const std::string value = variable(sources, name);
    if (!value.empty()) apply_override({key, value, name}, sources.cpu_count, loaded.settings);
  }
  for (const std::string_view name : kBackendVariables) {
    if (variable(sources, name).empty()) continue;
    loaded.warnings.push_back(fmt::format("{} is not supported; {}", name, kNoBackend));
  }
}

}  // namespace

YamlNode parse_settings_yaml(std::string_view bytes, std::string_view source) {
  std::vector<std::string> lines = decode_lines(bytes, source);
  indent_bare_all(lines);
  return parse_yaml(std::move(lines), source);
}

YamlNode take_dragent_keys(YamlNode root, const SettingsSources& sources,
                           std::string_view directory, LoadedSettings& loaded) {
  const std::string additional = variable(sources, "ADDITIONAL_CONF");
  if (sources.file && !additional.empty()) {
    loaded.warnings.emplace_back("ADDITIONAL_CONF is ignored, because there is a file");
  }
  if (!is_for_sysdig(root, sources)) return root;
  if (!sources.file && !additional.empty()) root = parse_additional_conf(additional);

  KeySorter sorter(loaded.warnings);
  for (const YamlNode& member : root.children) sorter.sort(member, without_nesting(member.key));
  apply_dragent_values(sorter.values, directory, loaded);
  apply_variables(sources, loaded);
  return std::move(sorter.native);
}

}  // namespace spillway
