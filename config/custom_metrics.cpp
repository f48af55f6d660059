#include "config/custom_metrics.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "config/message.h"
#include "config/values.h"

namespace spillway {
namespace {

using Kind = YamlNode::Kind;
using Label = CustomMetricSettings::Label;

constexpr auto kMetricKeys =
    std::to_array<std::string_view>({"name", "when", "labels", "sum", "max_series"});
constexpr std::string_view kNameLetters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
constexpr std::size_t kMostMetrics = 64;
constexpr std::size_t kMostLabels = 8;
constexpr std::size_t kMostSeries = 10'000;

std::string label_name_of(std::string field) {
  std::ranges::replace_if(
      field, [](char letter) { return kNameLetters.find(letter) == std::string_view::npos; }, '_');
  return field;
}

std::vector<Label> parse_labels(const YamlNode& node) {
  if (node.kind == Kind::kScalar) {
    refuse_value(node, "is not a list or a map", "write [proc.name] or {program: proc.name}");
  }
  if (node.children.size() > kMostLabels) {
    refuse(node.origin, fmt::format("the metric has {} labels", node.children.size()),
           fmt::format("give at most {}", kMostLabels));
  }
  std::vector<Label> labels;
  for (YamlNode item : node.children) {
    if (node.kind == Kind::kList) item.key = "a label";
    const std::string field = parse_text(item);
    const std::string name = node.kind == Kind::kMap ? item.key : label_name_of(field);
    if (!has_only(name, kNameLetters) || has_only(name.substr(0, 1), "0123456789") ||
        name.starts_with("__")) {
      refuse(item.origin, excerpt(name) + " is not a Prometheus label name",
             "use letters, digits and _, and start with neither a digit nor __");
    }
    if (std::ranges::count(labels, name, &Label::name) > 0) {
      refuse(item.origin, "duplicate label " + excerpt(name),
             "keep one, or name them in a map, as in {program: proc.name}");
    }
    labels.push_back({name, field});
  }
  return labels;
}

std::string parse_name(const YamlNode& node, std::span<const CustomMetricSettings> earlier) {
  std::string name = parse_text(node);
  if (!has_only(name, kNameLetters)) {
    refuse_value(node, "is not a Prometheus name", "use only letters, digits and _");
  }
  if (name.ends_with("_total")) {
    refuse_value(node, "ends in _total", "leave that off: it becomes spillway_custom_NAME_total");
  }
  for (const CustomMetricSettings& other : earlier) {
    if (name == other.name)
      refuse_value(node, "is used by an earlier metric", "rename one of them");
    if (name == other.name + "_samples" || other.name == name + "_samples") {
      refuse_value(node, "collides with " + excerpt(other.name),
                   "rename one of them: each metric has a NAME_samples_total companion");
    }
  }
  return name;
}

}  // namespace

std::vector<CustomMetricSettings> parse_custom_metrics(const YamlNode& node) {
  std::vector<CustomMetricSettings> metrics;
  for (const YamlNode& item : parse_list(node, "name: failed_opens")) {
    if (metrics.size() == kMostMetrics) {
      refuse(item.origin, fmt::format("there are more than {} custom metrics", kMostMetrics),
             "merge some, and tell them apart by a label");
    }
    check_members(item, kMetricKeys);
    CustomMetricSettings metric;
    metric.name = parse_name(required_member(item, "name"), metrics);
    const YamlNode& when = required_member(item, "when");
    metric.when = {parse_text(when), when.origin};
    if (const YamlNode* labels = item.find("labels")) metric.labels = parse_labels(*labels);
    if (const YamlNode* sum = item.find("sum")) metric.sum = parse_text(*sum);
    if (const YamlNode* most = item.find("max_series")) {
      metric.max_series = parse_count(*most, 1, kMostSeries);
    }
    metrics.push_back(std::move(metric));
  }
  return metrics;
}

YamlNode print_custom_metrics(const Settings& settings) {
  YamlNode list{.kind = Kind::kList};
  for (const CustomMetricSettings& metric : settings.custom_metrics) {
    YamlNode labels{.kind = Kind::kMap, .key = "labels"};
    for (const Label& label : metric.labels) {
      labels.children.push_back(scalar(label.field, label.name));
    }
    YamlNode item{
        .kind = Kind::kMap,
        .children = {scalar(metric.name, "name"), scalar(metric.when.expression, "when"), labels}};
    if (!metric.sum.empty()) item.children.push_back(scalar(metric.sum, "sum"));
    item.children.push_back(scalar(metric.max_series, "max_series"));
    list.children.push_back(std::move(item));
  }
  return list;
}

}  // namespace spillway
