#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

namespace spillway {

// What one process asks of the agent. Rates count plain calls: a call that costs the agent as
// much as ten reads counts as ten.
struct ProcessDemand {
  std::int64_t pid = 0;
  double calls_per_second = 0;  // mu_i in the paper
  double priority = 1;          // p_i, above zero
  std::uint64_t container = 0;  // equal for the processes of one container; 0 on the host
  std::uint64_t program = 0;    // equal for the processes of one program in one container
};

struct SheddingPlan {
  // P(X_i), in the order of the demands.
  std::vector<double> drop_probabilities;
  // The calls per second that a process of priority 1 may keep. It stands in for the plan of a
  // process that is too young to have one. With budget to spare, it is the largest demand per
  // unit of priority plus what is spare.
  double water_level = 0;
  // Each process's own water level, in the order of the demands. Empty if all have the one above.
  std::vector<double> levels;
};

// Decides from whom to shed.
class Policy {
 public:
  virtual ~Policy() = default;

  // Overwrites `plan`, reusing its storage, so that the kept rates add up to at most the budget.
  virtual void plan(double budget_calls_per_second, std::span<const ProcessDemand> demands,
                    SheddingPlan& plan) = 0;

  // Called with the reason if the policy gives up and leaves its work to `fair`.
  std::function<void(std::string_view reason)> on_fallback;
};

}  // namespace spillway
