#pragma once

#include <span>

#include "policies/policy.h"
#include "policies/water_filling.h"

namespace spillway {

// Equations 7 to 9: every process is entitled to mu_c / |H|, whatever its priority, and what a
// small process leaves goes to the rest.
class FairPolicy final : public Policy {
 public:
  void plan(double budget_calls_per_second, std::span<const ProcessDemand> demands,
            SheddingPlan& plan) override {
    const auto weight_of = [](const ProcessDemand& /*process*/) { return 1.0; };
    filling_.plan(budget_calls_per_second, demands, weight_of, plan);
  }

 private:
  WaterFilling filling_;
};

}  // namespace spillway
