#pragma once

#include <span>

#include "policies/policy.h"
#include "policies/water_filling.h"

namespace spillway {

// Equations 10 to 13: process i is entitled to w_i * mu_c, where w_i = p_i / sum(p), and what a
// small process leaves goes to the rest in the same proportions.
class PriorityPolicy final : public Policy {
 public:
  void plan(double budget_calls_per_second, std::span<const ProcessDemand> demands,
            SheddingPlan& plan) override {
    const auto weight_of = [](const ProcessDemand& process) { return process.priority; };
    filling_.plan(budget_calls_per_second, demands, weight_of, plan);
  }

 private:
  WaterFilling filling_;
};

}  // namespace spillway
