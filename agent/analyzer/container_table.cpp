#include "agent/analyzer/container_table.h"

#include <algorithm>

namespace spillway {

void ContainerTable::meet(ContainerSighting sighting, const std::string& pod_uid) {
  if (entries_.size() >= kMostContainers || entries_.contains(sighting.id)) return;
  entries_[sighting.id].row.info = {.id = sighting.id, .pod_uid = pod_uid};
  sightings_.push_back(std::move(sighting));
}

void ContainerTable::describe(ContainerInfo info) {
  const auto found = entries_.find(info.id);
  if (found == entries_.end()) return;
  ContainerInfo& known = found->second.row.info;
  if (info.pod_uid.empty()) info.pod_uid = known.pod_uid;
  known = std::move(info);
}

void ContainerTable::add(const std::string& id, const Totals& fresh, const Resources& resources,
                         double now_seconds) {
  const auto found = entries_.find(id);
  if (found == entries_.end()) return;
  found->second.row.totals += fresh;
  found->second.counting += resources;
  found->second.last_active_seconds = now_seconds;
}

std::vector<std::string> ContainerTable::settle(double expired_before_seconds,
                                                SeriesBudget& budget) {
  std::vector<std::string> forgotten;
  for (auto& [id, entry] : entries_) {
    entry.row.resources = std::exchange(entry.counting, {});
    const bool expired = entry.last_active_seconds < expired_before_seconds;
    if (expired && std::exchange(entry.exported, false)) budget.release_container();
    if (!expired && !entry.exported) entry.exported = budget.try_add_container();
    const bool crowded = entries_.size() - forgotten.size() > kMostContainers / 4;
    if (expired && crowded && entry.last_active_seconds > 0) forgotten.push_back(id);
  }
  for (const std::string& id : forgotten) entries_.erase(id);
  return forgotten;
}

void ContainerTable::label(ProgramSnapshot& program) const {
  const auto found = entries_.find(program.container_id);
  if (found == entries_.end()) return;
  const ContainerInfo& info = found->second.row.info;
  program.workload = info.workload;
  program.kubernetes_namespace = info.kubernetes_namespace;
  program.pod = info.pod;
  program.container = info.name;
}

std::vector<ContainerSnapshot> ContainerTable::snapshot(bool with_unexported) const {
  std::vector<ContainerSnapshot> rows;
  for (const auto& [id, entry] : entries_) {
    if (with_unexported || entry.exported) rows.push_back(entry.row);
  }
  return rows;
}

}  // namespace spillway
