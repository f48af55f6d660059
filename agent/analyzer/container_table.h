#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "agent/analyzer/series_budget.h"
#include "agent/analyzer/snapshot.h"

namespace spillway {

// Each container's metadata, and its totals, which outlive its programs.
class ContainerTable {
 public:
  // Past a quarter of this, those that have expired are forgotten.
  static constexpr std::size_t kMostContainers = 4096;

  // False if there is no room for it, which leaves it only its id.
  bool meet(ContainerSighting sighting, const std::string& pod_uid);
  std::vector<ContainerSighting> take_sightings() { return std::exchange(sightings_, {}); }
  void describe(ContainerInfo info);

  // Call for each of a container's programs, and then `settle`.
  void add(const std::string& id, const Totals& fresh, const Resources& resources,
           double now_seconds);
  void settle(double now_seconds, double expired_before_seconds, SeriesBudget& budget);
  // The ids that other tables should forget too.
  std::vector<std::string> take_forgotten() { return std::exchange(forgotten_, {}); }

  void label(ProgramSnapshot& program) const;
  std::vector<ContainerSnapshot> snapshot(bool with_unexported) const;

 private:
  struct Entry {
    ContainerSnapshot row;
    Resources counting;
    std::optional<double> last_active_seconds;
    bool ever_active = false;
    bool exported = false;
  };

  std::map<std::string, Entry> entries_;
  std::vector<ContainerSighting> sightings_;
  std::vector<std::string> forgotten_;
};

}  // namespace spillway
