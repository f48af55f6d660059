#include "config/dragent_filters.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "config/message.h"
#include "config/text.h"
#include "config/values.h"

namespace spillway {
namespace {

using Kind = YamlNode::Kind;

constexpr double kIncludedPriority = 10;
constexpr double kExcludedPriority = 0.1;
constexpr std::size_t kLongestProcessName = 15;  // the kernel cuts the rest

constexpr auto kContainerFields = std::to_array<std::string_view>(
    {"container.id", "container.name", "container.image", "kubernetes.cluster.name",
     "kubernetes.namespace.name", "kubernetes.pod.name", "kubernetes.deployment.name",
     "kubernetes.daemonset.name", "kubernetes.statefulset.name"});

bool is_container_field(std::string_view field) {
  return std::ranges::count(kContainerFields, field) > 0 || field.starts_with("container.label.") ||
         field.starts_with("kubernetes.pod.label.");
}

bool is_process_field(std::string_view field) {
  return field == "process.name" || field == "container.name";
}

// Adds one condition, or those under `node`. `all` adds none.
void add_conditions(const YamlNode& node, bool is_member, FilterRule& rule) {
  if (is_member) {
    if (node.key == "all") return;
    rule.conditions.push_back({node.key, parse_text(node)});
  } else if (node.kind == Kind::kScalar && lowercase(trim(node.text)) != "all") {
    refuse_value(node, "is not a condition", "write FIELD: PATTERN, with a space, or all");
  }
  for (const YamlNode& child : node.children) add_conditions(child, node.kind == Kind::kMap, rule);
}

FilterRule parse_rule(const YamlNode& item) {
  const YamlNode* include = item.find("include");
  const YamlNode* exclude = item.find("exclude");
  if ((include == nullptr) == (exclude == nullptr)) {
    refuse(item.origin, "a rule needs either include or exclude",
           "start each rule with '- include:' or '- exclude:'");
  }
  const YamlNode& verb = include != nullptr ? *include : *exclude;
  if (verb.kind == Kind::kNull && item.children.size() == 1) {
    refuse(item.origin, "the rule has no condition", "write FIELD: PATTERN or all under it");
  }
  FilterRule rule{.include = include != nullptr, .conditions = {}};
  // Conditions are often lined up with the verb, which makes them its siblings.
  for (const YamlNode& member : item.children) add_conditions(member, &member != &verb, rule);
  return rule;
}

std::optional<FilterRule> parse_supported_rule(const YamlNode& item,
                                               bool (*is_supported)(std::string_view),
                                               std::vector<std::string>& warnings) {
  FilterRule rule = parse_rule(item);
  for (FilterRule::Condition& condition : rule.conditions) {
    // Sysdig's pages write both daemonSet and daemonset. Only a label's name has a case.
    const std::string field = lowercase(condition.field);
    if (field.find(".label.") == std::string::npos) condition.field = field;
    if (is_supported(condition.field)) continue;
    warnings.push_back(fmt::format("{}: the field {} is not supported, so this rule never matches",
                                   item.origin, excerpt(condition.field)));
    return std::nullopt;
  }
  return rule;
}

std::string to_falco(const FilterRule::Condition& condition) {
  const bool is_name = condition.field == "process.name";
  const bool is_glob = condition.pattern.find_first_of("*?[") != std::string::npos;
  std::string_view pattern = condition.pattern;
  if (is_name && !is_glob && is_utf8(pattern.substr(0, kLongestProcessName))) {
    pattern = pattern.substr(0, kLongestProcessName);
  }
  std::string escaped;
  for (const char letter : pattern) {
    if (letter == '"' || letter == '\\') escaped += '\\';
    escaped += letter;
  }
  return fmt::format("{} {} \"{}\"", is_name ? "proc.name" : "container.name",
                     is_glob ? "glob" : "=", escaped);
}

}  // namespace

void indent_bare_all(std::vector<std::string>& lines) {
  std::size_t verb_column = std::string::npos;  // of the line before, if it is a verb alone
  for (std::string& line : lines) {
    const std::string_view code = std::string_view(line).substr(0, line.find(" #"));
    const std::string word = lowercase(trim(code));
    if (word.empty() || word.starts_with('#')) continue;
    const std::size_t column = code.find_first_not_of(" -");
    const std::string_view key = trim(code.substr(std::min(column, code.size())));
    const bool is_verb = key == "include:" || key == "exclude:";
    if (word == "all" && column == verb_column) line.insert(0, " ");
    verb_column = is_verb ? column : std::string::npos;
  }
}

std::vector<FilterRule> parse_container_filter(const YamlNode& node,
                                               std::vector<std::string>& warnings) {
  std::vector<FilterRule> rules;
  for (const YamlNode& item : parse_list(node, "include: all")) {
    if (auto rule = parse_supported_rule(item, is_container_field, warnings)) {
      rules.push_back(std::move(*rule));
    }
  }
  return rules;
}

YamlNode print_container_filter(const std::vector<FilterRule>& rules) {
  YamlNode list{.kind = Kind::kList, .key = "container_filter"};
  for (const FilterRule& rule : rules) {
    YamlNode verb = scalar("all", rule.include ? "include" : "exclude");
    for (const auto& [field, pattern] : rule.conditions) {
      verb.kind = Kind::kList;  // a field may repeat
      verb.children.push_back({.kind = Kind::kMap, .children = {scalar(pattern, field)}});
    }
    list.children.push_back({.kind = Kind::kMap, .children = {verb}});
  }
  return list;
}

std::vector<PriorityRule> parse_process_filter(const YamlNode& node,
                                               std::vector<std::string>& warnings) {
  std::vector<PriorityRule> priorities;
  for (const YamlNode& item : parse_list(node, "include: all")) {
    const std::optional<FilterRule> rule = parse_supported_rule(item, is_process_field, warnings);
    if (!rule) continue;
    std::string when;
    for (const FilterRule::Condition& condition : rule->conditions) {
      when += (when.empty() ? "" : " and ") + to_falco(condition);
    }
    priorities.push_back({{when.empty() ? "proc.pid exists" : when, item.origin},
                          rule->include ? kIncludedPriority : kExcludedPriority});
  }
  return priorities;
}

}  // namespace spillway
