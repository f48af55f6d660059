#include "agent/sysdig/report_filter.h"

#include <fnmatch.h>

#include <algorithm>
#include <set>

namespace spillway {
namespace {

// Empty if it is not known.
std::string value_of(std::string_view field, const ContainerInfo& info,
                     const std::string& cluster) {
  for (const std::string_view prefix : {"container.label.", "kubernetes.pod.label."}) {
    if (!field.starts_with(prefix)) continue;
    const auto label = info.labels.find(std::string(field.substr(prefix.size())));
    return label == info.labels.end() ? "" : label->second;
  }
  if (field == "container.id") return info.id;
  if (field == "container.name") return info.name;
  if (field == "container.image") return info.image;
  if (field == "kubernetes.cluster.name") return cluster;
  if (field == "kubernetes.namespace.name") return info.kubernetes_namespace;
  if (field == "kubernetes.pod.name") return info.pod;
  return info.pod.empty() ? "" : info.workload;  // the parser admits no other field
}

bool matches(const std::string& pattern, const std::string& value) {
  return !value.empty() && ::fnmatch(pattern.c_str(), value.c_str(), 0) == 0;
}

// Runtimes spell the image nginx as docker.io/library/nginx:latest.
bool matches_image(const std::string& pattern, const std::string& image) {
  for (const std::string_view registry : {"", "docker.io/", "docker.io/library/"}) {
    if (!image.starts_with(registry)) continue;
    const std::string name = image.substr(registry.size());
    const std::string untagged = name.substr(0, name.find_first_of(":@", name.rfind('/') + 1));
    if (matches(pattern, name) || matches(pattern, untagged)) return true;
  }
  return false;
}

bool is_included(const std::vector<FilterRule>& rules, const ContainerInfo& info,
                 const std::string& cluster) {
  const auto holds = [&](const FilterRule::Condition& condition) {
    const std::string value = value_of(condition.field, info, cluster);
    return condition.field == "container.image" ? matches_image(condition.pattern, value)
                                                : matches(condition.pattern, value);
  };
  for (const FilterRule& rule : rules) {
    if (std::ranges::all_of(rule.conditions, holds)) return rule.include;
  }
  return true;
}

void filter_containers(const std::vector<FilterRule>& rules, Snapshot& snapshot) {
  std::set<std::string> excluded;
  for (const ContainerSnapshot& container : snapshot.containers) {
    const ContainerInfo& info = container.info;
    if (!is_included(rules, info, snapshot.agent.cluster)) excluded.insert(info.id);
  }
  std::erase_if(snapshot.containers, [&](const auto& c) { return excluded.contains(c.info.id); });
  std::erase_if(snapshot.programs,
                [&](const auto& p) { return excluded.contains(p.container_id); });
}

// Added to (other), a row would make that counter fall when it expired.
void hide_ports(const std::vector<std::uint16_t>& ports, std::vector<ConnectionDetail>& rows) {
  std::erase_if(rows, [&](const ConnectionDetail& row) {
    return !row.role.empty() && std::ranges::count(ports, row.server_port) > 0;
  });
}

}  // namespace

void filter_report(const SysdigSettings& settings, Snapshot& snapshot) {
  if (settings.container_filter) filter_containers(*settings.container_filter, snapshot);
  for (ProgramSnapshot& program : snapshot.programs) {
    if (settings.detail) {
      hide_ports(settings.hidden_ports, program.connections);
    } else {
      program.files.clear();
      program.connections.clear();
    }
  }
}

}  // namespace spillway
