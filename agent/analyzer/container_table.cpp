#include "agent/analyzer/container_table.h"

#include <algorithm>

namespace spillway {

bool ContainerTable::meet(ContainerSighting sighting, const std::string& pod_uid) {
  if (entries_.contains(sighting.id)) return true;
  if (entries_.size() >= kMostContainers) return false;
  std::erase(forgotten_, sighting.id);
  entries_[sighting.id].row.info = {.id = sighting.id, .pod_uid = pod_uid};
  sightings_.push_back(std::move(sighting));
  return true;
}

void ContainerTable::describe(ContainerInfo info) {
  const auto found = entries_.find(info.id);
  // A runtime that was down may answer for a container that has been forgotten meanwhile.
  if (found == entries_.end()) return forgotten_.push_back(std::move(info.id));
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
  found->second.ever_active = true;
}

void ContainerTable::settle(double now_seconds, double expired_before_seconds,
                            SeriesBudget& budget) {
  for (auto at = entries_.begin(); at != entries_.end();) {
    Entry& entry = at->second;
    entry.row.resources = std::exchange(entry.counting, {});
    // One that is never credited, as when its programs all fold, expires from when it was met.
    if (!entry.last_active_seconds) entry.last_active_seconds = now_seconds;
    const bool expired = *entry.last_active_seconds < expired_before_seconds;
    if (expired && std::exchange(entry.exported, false)) budget.release_container();
    if (!expired && entry.ever_active && !entry.exported) {
      entry.exported = budget.try_add_container();
    }
    if (expired && entries_.size() > kMostContainers / 4) {
      forgotten_.push_back(at->first);
      at = entries_.erase(at);
    } else {
      ++at;
    }
  }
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
