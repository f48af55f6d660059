#include "config/schema.h"

#include <fmt/format.h>

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "config/audit_keys.h"
#include "config/custom_metrics.h"
#include "config/export_keys.h"
#include "config/host_keys.h"
#include "config/text.h"
#include "config/values.h"

namespace spillway {
namespace {

using enum SettingKey::Shape;
using enum SettingKey::Applies;
using Target = SettingKey::Target;

constexpr auto kPolicies = std::to_array<std::string_view>({"fair", "priority", "container"});
// In the order of SheddingMode.
constexpr auto kSheddingModes =
    std::to_array<std::string_view>({"kernel", "userspace", "timeslice", "off"});
constexpr auto kLogLevels = std::to_array<std::string_view>(
    {"trace", "debug", "info", "warning", "error", "critical", "off"});
constexpr auto kRuleKeys = std::to_array<std::string_view>({"when", "priority"});

constexpr double kLowestPriority = 0.001;
constexpr double kHighestPriority = 1'000'000;
constexpr std::size_t kFewestSeries = 100;
constexpr std::size_t kMostSeries = 100'000'000;

std::string parse_policy(const YamlNode& node, std::string_view directory) {
  const std::string text = parse_text(node);
  if (text.find('/') != std::string::npos || text.ends_with(".so")) {
    return resolve_path(text, directory);
  }
  return std::string(kPolicies.at(parse_choice(node, kPolicies)));
}

std::vector<PriorityRule> parse_priorities(const YamlNode& node) {
  std::vector<PriorityRule> rules;
  for (const YamlNode& item : parse_list(node, "when: proc.name = nginx")) {
    check_members(item, kRuleKeys);
    const YamlNode& when = required_member(item, "when");
    const YamlNode& priority = required_member(item, "priority");
    rules.push_back({{parse_text(when), when.origin},
                     parse_number(priority, kLowestPriority, kHighestPriority)});
  }
  return rules;
}

YamlNode print_priorities(const Settings& settings) {
  YamlNode list{.kind = YamlNode::Kind::kList};
  for (const PriorityRule& rule : settings.priorities) {
    list.children.push_back(
        {.kind = YamlNode::Kind::kMap,
         .children = {scalar(rule.when.expression, "when"), scalar(rule.priority, "priority")}});
  }
  return list;
}

std::string_view parse_log_level(const YamlNode& node) {
  if (lowercase(parse_text(node)) == "warn") return "warning";
  return kLogLevels.at(parse_choice(node, kLogLevels));
}

constexpr std::array kKeys{
    SettingKey{"set_point", kScalar, kOnReload,
               [](const YamlNode& value, Target to) {
                 to.settings.set_point_cores = parse_set_point(value, to.cpu_count);
               },
               [](const Settings& from) { return scalar(format_set_point(from.set_point_cores)); }},
    SettingKey{"policy", kScalar, kOnReload,
               [](const YamlNode& value, Target to) {
                 to.settings.policy = parse_policy(value, to.directory);
               },
               [](const Settings& from) { return scalar(from.policy); }},
    SettingKey{
        "priorities", kList, kOnReload,
        [](const YamlNode& value, Target to) { to.settings.priorities = parse_priorities(value); },
        print_priorities},
    SettingKey{"shedding", kScalar, kOnRestart,
               [](const YamlNode& value, Target to) {
                 to.settings.shedding =
                     static_cast<SheddingMode>(parse_choice(value, kSheddingModes));
               },
               [](const Settings& from) { return scalar(to_string(from.shedding)); }},
    SettingKey{"host_root", kScalar, kOnRestart,
               [](const YamlNode& value, Target to) { to.settings.host_root = parse_text(value); },
               [](const Settings& from) { return scalar(from.host_root); }},
    SettingKey{
        "prometheus.listen", kScalar, kOnRestart,
        [](const YamlNode& value, Target to) {
          to.settings.prometheus_listen = parse_listen_address(value);
        },
        [](const Settings& from) { return scalar(format_listen_address(from.prometheus_listen)); }},
    SettingKey{"metrics.max_series", kScalar, kOnRestart,
               [](const YamlNode& value, Target to) {
                 to.settings.metrics.max_series = parse_count(value, kFewestSeries, kMostSeries);
               },
               [](const Settings& from) { return scalar(from.metrics.max_series); }},
    SettingKey{
        "metrics.retention", kScalar, kOnRestart,
        [](const YamlNode& value, Target to) {
          to.settings.metrics.retention = parse_duration(value);
        },
        [](const Settings& from) { return scalar(format_duration(from.metrics.retention)); }},
    SettingKey{"metrics.warmup", kScalar, kOnRestart,
               [](const YamlNode& value, Target to) {
                 to.settings.metrics.warmup = parse_duration(value);
               },
               [](const Settings& from) { return scalar(format_duration(from.metrics.warmup)); }},
    SettingKey{"custom_metrics", kList, kOnRestart,
               [](const YamlNode& value, Target to) {
                 to.settings.custom_metrics = parse_custom_metrics(value);
               },
               print_custom_metrics},
    SettingKey{
        "log.level", kScalar, kOnReload,
        [](const YamlNode& value, Target to) { to.settings.log_level = parse_log_level(value); },
        [](const Settings& from) { return scalar(from.log_level); }},
};

}  // namespace

std::span<const SettingKey> setting_keys() {
  static const std::vector<SettingKey> keys = [] {
    std::vector<SettingKey> all(kKeys.begin(), kKeys.end());
    all.insert(all.end(), host_keys().begin(), host_keys().end());
    all.insert(all.end(), export_keys().begin(), export_keys().end());
    all.insert(all.end(), audit_keys().begin(), audit_keys().end());
    return all;
  }();
  return keys;
}

std::string_view to_string(SheddingMode mode) {
  return kSheddingModes.at(static_cast<std::size_t>(mode));
}

}  // namespace spillway
