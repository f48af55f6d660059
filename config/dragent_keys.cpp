#include "config/dragent_keys.h"

#include <fmt/format.h>

#include <array>
#include <limits>

#include "config/dragent_filters.h"
#include "config/host_keys.h"
#include "config/text.h"
#include "config/values.h"
#include "config/web_security.h"

namespace spillway {
namespace {

using Kind = YamlNode::Kind;

constexpr std::size_t kHighestPort = std::numeric_limits<std::uint16_t>::max();
constexpr std::size_t kMostMebibytes = std::size_t{1} << 30U;

std::uint16_t parse_port(const YamlNode& node) {
  return static_cast<std::uint16_t>(parse_count(node, 0, kHighestPort));
}

std::string parse_console_priority(const YamlNode& node) {
  constexpr auto kTheirs = std::to_array<std::string_view>(
      {"none", "fatal", "critical", "error", "warning", "notice", "info", "debug", "trace"});
  constexpr auto kOurs = std::to_array<std::string_view>(
      {"off", "critical", "critical", "error", "warning", "info", "info", "debug", "trace"});
  return std::string(kOurs.at(parse_choice(node, kTheirs)));
}

void apply_mode(const DragentValues& values, SysdigSettings& sysdig,
                std::vector<std::string>& warnings) {
  const YamlNode* node = values.given("feature.mode");
  const std::string mode = node != nullptr ? lowercase(parse_text(*node)) : "monitor";
  sysdig.detail = mode == "troubleshooting";
  if (node == nullptr || sysdig.detail || mode == "monitor" || mode == "monitor_light") return;
  warnings.push_back(node->origin + ": this feature.mode is not supported; running as monitor");
}

void apply_exporter(const DragentValues& values, std::string_view directory, Settings& settings,
                    SysdigSettings& sysdig) {
  if (const YamlNode* url = values.given("prometheus_exporter.listen_url")) {
    YamlNode address = *url;
    std::string& text = address.text = lowercase(parse_text(*url));
    if (text.starts_with("https://") && !values.find("prometheus_exporter.tls_server_config")) {
      refuse_value(*url, "asks for TLS", "add prometheus_exporter.tls_server_config");
    }
    if (text.starts_with("http://") || text.starts_with("https://")) {
      text.erase(0, text.find("//") + 2);
    }
    if (text.ends_with("/metrics") || text.ends_with('/')) text.erase(text.rfind('/'));
    settings.prometheus_listen = parse_listen_address(address);
  }
  if (const YamlNode* enabled = values.given("prometheus_exporter.enabled")) {
    if (!parse_bool(*enabled)) settings.prometheus_listen.reset();
  }
  sysdig.health_metrics = values.is_true("prometheus_exporter.export_health_metrics");
  if (const YamlNode* tls = values.find("prometheus_exporter.tls_server_config")) {
    sysdig.web.tls = parse_tls_server_config(*tls, directory);
  }
  if (const YamlNode* users = values.find("prometheus_exporter.basic_auth_users")) {
    sysdig.web.users = parse_basic_auth_users(*users);
  }
}

// The filter's rules, if its switch is on.
const YamlNode* enabled_filter(const DragentValues& values, std::string_view filter,
                               std::string_view toggle, std::vector<std::string>& warnings) {
  const bool enabled = values.is_true(toggle);
  const YamlNode* rules = values.given(filter);
  if (rules == nullptr || enabled) return rules;
  warnings.push_back(
      fmt::format("{}: {} is ignored; set {} to true", rules->origin, filter, toggle));
  return nullptr;
}

void apply_filters(const DragentValues& values, SysdigSettings& sysdig, LoadedSettings& loaded) {
  if (const YamlNode* rules =
          enabled_filter(values, "container_filter", "use_container_filter", loaded.warnings)) {
    std::vector<FilterRule> supported = parse_container_filter(*rules, loaded.warnings);
    if (!supported.empty()) sysdig.container_filter = std::move(supported);
  }
  if (const YamlNode* rules = enabled_filter(values, "process.flush_filter",
                                             "process.flush_filter_enabled", loaded.warnings)) {
    loaded.settings.priorities = parse_process_filter(*rules, loaded.warnings);
    loaded.settings.policy = "priority";
  }
  for (const char* name : {"blacklisted_ports", "statsd.blacklisted_ports"}) {
    const YamlNode* ports = values.given(name);
    if (ports == nullptr) continue;
    const bool is_one = ports->kind == Kind::kScalar;
    for (YamlNode port : is_one ? std::span(ports, 1) : parse_list(*ports, "6443")) {
      port.key = name;
      sysdig.hidden_ports.push_back(parse_port(port));
    }
  }
}

YamlNode section(std::string_view key, YamlNode member) {
  return {.kind = Kind::kMap, .key = std::string(key), .children = {std::move(member)}};
}

}  // namespace

const YamlNode* DragentValues::find(std::string_view name) const {
  const auto found = by_name.find(name);
  return found == by_name.end() ? nullptr : &found->second;
}

const YamlNode* DragentValues::given(std::string_view name) const {
  const YamlNode* node = find(name);
  return node == nullptr || (node->children.empty() && trim(node->text).empty()) ? nullptr : node;
}

bool DragentValues::is_true(std::string_view name) const {
  const YamlNode* node = given(name);
  return node != nullptr && parse_bool(*node);
}

void apply_dragent_values(const DragentValues& values, std::string_view directory,
                          LoadedSettings& loaded) {
  Settings& settings = loaded.settings;
  SysdigSettings sysdig;
  if (const YamlNode* tags = values.given("tags")) settings.tags = parse_tags(*tags);
  if (const YamlNode* name = values.given("k8s_cluster_name")) settings.cluster = parse_text(*name);
  if (const YamlNode* level = values.given("log.console_priority")) {
    settings.log_level = parse_console_priority(*level);
  }
  if (const YamlNode* host = values.given("status_host")) sysdig.status.host = parse_text(*host);
  if (const YamlNode* port = values.given("status_port")) sysdig.status.port = parse_port(*port);
  if (const YamlNode* most = values.given("watchdog.max_memory_usage_mb")) {
    sysdig.max_memory_mebibytes = parse_count(*most, 0, kMostMebibytes);
  }
  apply_mode(values, sysdig, loaded.warnings);
  apply_exporter(values, directory, settings, sysdig);
  apply_filters(values, sysdig, loaded);
  settings.sysdig = std::move(sysdig);
}

std::vector<YamlNode> print_dragent_keys(const SysdigSettings& sysdig) {
  YamlNode exporter =
      section("prometheus_exporter", scalar(sysdig.health_metrics, "export_health_metrics"));
  print_web_security(sysdig.web, exporter);
  YamlNode ports{.kind = Kind::kList, .key = "blacklisted_ports"};
  for (const std::uint16_t port : sysdig.hidden_ports) ports.children.push_back(scalar(port));
  return {scalar(sysdig.status.host, "status_host"),
          scalar(sysdig.status.port, "status_port"),
          section("feature", scalar(sysdig.detail ? "troubleshooting" : "monitor", "mode")),
          section("watchdog", scalar(sysdig.max_memory_mebibytes, "max_memory_usage_mb")),
          exporter,
          ports,
          scalar(sysdig.container_filter.has_value(), "use_container_filter"),
          print_container_filter(sysdig.container_filter.value_or(std::vector<FilterRule>()))};
}

}  // namespace spillway
