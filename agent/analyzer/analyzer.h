#pragma once

#include <deque>
#include <map>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include "agent/analyzer/container_table.h"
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
  // Of files and endpoints, over all the programs that have no series.
  static constexpr std::size_t kMostUnexportedNames = 50'000;

  explicit Analyzer(const MetricsSettings& settings);

  // Whose a process with this name in these cgroups is. Takes note of a container that is new.
  ProgramKey identify(std::string name, std::span<const std::string_view> cgroups);

  // The name may be any bytes. When the table is full, this is the container's (other).
  std::shared_ptr<Program> program(ProgramKey key);

  // Call once, first. Together they get at most half of metrics.max_series.
  std::vector<CustomMetric*> add_custom_metrics(const std::vector<CustomMetricSettings>& metrics);

  // What each program has now. Those left out have nothing. Shows from the next settle().
  using Census = std::map<std::shared_ptr<Program>, Resources>;
  void set_resources(const Census& census);

  ContainerTable& containers() { return containers_; }
  std::vector<std::string> take_forgotten_containers() { return containers_.take_forgotten(); }

  // For whoever owns a table to count in.
  Overflows& overflows() { return overflows_; }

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
  ProgramSnapshot describe(const Program& program, bool exported) const;
  Snapshot describe_all_but_programs(bool exported) const;
  void forget_ended_programs();
  void forget_surplus_names();

  MetricsSettings settings_;
  std::size_t most_programs_;
  SeriesBudget budget_;
  std::map<ProgramKey, std::shared_ptr<Program>> programs_;
  std::uint64_t programs_added_ = 0;
  std::deque<CustomMetric> custom_metrics_;
  ContainerTable containers_;
  Totals host_;
  Resources host_resources_;
  std::uint64_t series_folded_ = 0;
  Overflows overflows_;
};

}  // namespace spillway
