#pragma once

#include <deque>
#include <map>
#include <memory>

#include "agent/analyzer/custom_metric.h"
#include "agent/analyzer/program.h"
#include "agent/analyzer/series_budget.h"
#include "agent/analyzer/snapshot.h"
#include "config/settings.h"

namespace spillway {

// Gathers what the programs did into the metrics that the exporters read. The event path adds to a
// Program directly; everything here runs once an interval. Times are seconds since any fixed
// moment.
class Analyzer {
 public:
  explicit Analyzer(const MetricsSettings& settings);

  // The name may be any bytes. When the table is full, this is the container's (other).
  std::shared_ptr<Program> program(ProgramKey key);

  // Call once, first. Together they get at most half of metrics.max_series.
  std::vector<CustomMetric*> add_custom_metrics(const std::vector<CustomMetricSettings>& metrics);

  // Closes an interval: takes every program's fresh totals and shares them out among its detail.
  void settle(double now_seconds, bool last = false);

  // The series that are current and fit in metrics.max_series. Leaves `agent` to the caller.
  Snapshot exported();
  // Everything since the start, for the summary.
  Snapshot everything() const;

  const Totals& host() const { return host_; }

 private:
  const std::shared_ptr<Program>& find_or_add(const ProgramKey& key);
  const std::shared_ptr<Program>& other_in(const std::string& container_id);
  void add_to_series(Program& program, double now_seconds);
  void forget_ended_programs();

  MetricsSettings settings_;
  std::size_t most_programs_;
  SeriesBudget budget_;
  std::map<ProgramKey, std::shared_ptr<Program>> programs_;
  std::uint64_t programs_added_ = 0;
  std::deque<CustomMetric> custom_metrics_;
  Totals host_;
  std::uint64_t series_folded_ = 0;
};

}  // namespace spillway
