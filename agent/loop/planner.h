#pragma once

#include <functional>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "agent/sinsp/process.h"
#include "policies/policy.h"

namespace spillway {

// The paper's Policy Wrapper. It follows the demand of the processes that are making calls, asks
// the policy for a plan, and writes that into the thread table.
class Planner {
 public:
  struct Tracked {
    std::shared_ptr<Process> process;
    std::uint64_t offered = 0;  // the process's count when it was last read
    std::uint64_t kept = 0;     // likewise
    double calls_per_second = 0;
    double planned_calls_per_second = 0;  // to be kept, before any correction
    bool is_new = true;
    double relative_level = 1;  // its own water level, as a multiple of the common one
    double idle_seconds = 0;    // since its last call

    // Times the water level, what it may keep while nothing of it is planned to be shed.
    double weight() const { return process->priority * relative_level; }
  };

  explicit Planner(std::unique_ptr<Policy> policy) : policy_(std::move(policy)) {}

  void set_policy(std::unique_ptr<Policy> policy) { policy_ = std::move(policy); }

  // Its demand is counted from its current `share.offered`.
  void track(const std::shared_ptr<Process>& process);

  // Reads the calls offered over the last `seconds`, and lets go of the processes that have ended
  // or fallen silent, after showing each to `on_release`.
  void measure(double seconds, const std::function<void(const Tracked&)>& on_release);

  void plan(double budget_calls_per_second);

  std::span<const Tracked> tracked() const { return tracked_; }
  double water_level() const { return plan_.water_level; }

  // What a process that is being shed may keep before the plan stops trusting its demand.
  static double allowance_calls_per_second(const Tracked& tracked);

 private:
  // What a program's processes keep, against what the policy meant them to.
  struct Correction {
    double planned_calls = 0;  // in this tick
    double kept_calls = 0;
    double excess_calls = 0;  // over all ticks
    double factor = 1;        // on its probabilities of being kept
    double idle_seconds = 0;
  };

  bool has_groups() const { return !plan_.levels.empty(); }
  void update_corrections(double seconds);

  std::unique_ptr<Policy> policy_;
  std::unordered_map<std::uint64_t, Correction> corrections_;  // by program
  std::vector<Tracked> tracked_;
  std::vector<ProcessDemand> demands_;
  SheddingPlan plan_;
};

ProcessDemand demand_of(const Process& process, double calls_per_second);

}  // namespace spillway
