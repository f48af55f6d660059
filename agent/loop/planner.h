#pragma once

#include <functional>
#include <memory>
#include <span>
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
    double calls_per_second = 0;
    bool is_new = true;
    double relative_level = 1;  // its own water level, as a multiple of the common one
    double idle_seconds = 0;    // since its last call
    double pause_seconds = 0;   // the usual time between its bursts, if the policy has groups

    // How many windows' worth of its share it may spend in one: it saves up while it pauses.
    double windows_saved(double window_seconds) const { return 1 + pause_seconds / window_seconds; }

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
  std::unique_ptr<Policy> policy_;
  std::vector<Tracked> tracked_;
  std::vector<ProcessDemand> demands_;
  SheddingPlan plan_;
};

ProcessDemand demand_of(const Process& process, double calls_per_second);

}  // namespace spillway
