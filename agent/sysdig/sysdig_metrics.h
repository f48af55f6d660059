#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "agent/analyzer/snapshot.h"
#include "agent/sysdig/machine.h"
#include "config/settings.h"

namespace spillway {

// The gauges that Sysdig's agent serves. Each covers the last whole sample, or until there is one,
// the time since the first snapshot.
class SysdigMetrics {
 public:
  static constexpr double kSampleSeconds = 10;

  // What these gauges leave of metrics.max_series, for Spillway's own.
  static MetricsSettings remaining_room(const Settings& settings);

  explicit SysdigMetrics(const Settings& settings);

  // Takes each snapshot in turn, and returns the gauges in Prometheus's text format.
  std::shared_ptr<const std::string> update(const Snapshot& snapshot);

 private:
  // Where a sample starts.
  struct Mark {
    double seconds = 0;
    std::optional<CpuTicks> ticks;
    Totals host;
    std::map<std::string, Totals> containers;
  };

  std::string render(const Snapshot& snapshot, const Mark& start,
                     const std::optional<CpuTicks>& ticks) const;

  std::string host_root_;
  bool health_metrics_;
  std::size_t most_containers_;
  std::optional<Mark> start_;
  bool has_whole_sample_ = false;
  std::shared_ptr<const std::string> text_;
};

}  // namespace spillway
