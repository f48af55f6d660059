#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "agent/analyzer/series_budget.h"
#include "agent/analyzer/snapshot.h"

namespace spillway {

// Each container's metadata, and its totals, which outlive its programs.
class ContainerTable {
 public:
  // Past this many, the containers that have expired are forgotten and new ones have only an id.
  static constexpr std::size_t kMostContainers = 4096;

  void meet(ContainerSighting sighting, const std::string& pod_uid);
  std::vector<ContainerSighting> take_sightings() { return std::exchange(sightings_, {}); }
  void describe(ContainerInfo info);

  // Call for each of a container's programs, and then `settle`.
  void add(const std::string& id, const Totals& fresh, const Resources& resources,
           double now_seconds);
  // Returns the ids that it has forgotten.
  std::vector<std::string> settle(double expired_before_seconds, SeriesBudget& budget);

  void label(ProgramSnapshot& program) const;
  std::vector<ContainerSnapshot> snapshot(bool with_unexported) const;

 private:
  struct Entry {
    ContainerSnapshot row;
    Resources counting;
    double last_active_seconds = 0;
    bool exported = false;
  };

  std::map<std::string, Entry> entries_;
  std::vector<ContainerSighting> sightings_;
};

}  // namespace spillway
