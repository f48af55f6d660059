#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "policies/policy.h"

namespace spillway {

// One bidder for a share of a budget: a process, or a group of them.
struct Claim {
  double demand = 0;  // finite, and at least zero
  double weight = 1;  // finite, and above zero
};

// Returns the level L at which each claim gets min(demand, weight * L) and the shares add up to
// the budget. If every demand fits, L is the largest demand per unit of weight plus what is spare.
// Uses `claims` as scratch space, and allocates nothing.
double find_water_level(double budget, std::span<Claim> claims);

// Equations 8 and 12: the part of a claim's demand that stands above the water.
inline double drop_probability(const Claim& claim, double water_level) {
  const double share = claim.weight * water_level;
  return claim.demand > share ? 1 - share / claim.demand : 0;
}

// Water-filling over processes. Allocates only when there are more of them than ever before.
class WaterFilling {
 public:
  // `weight_of` maps a ProcessDemand to its weight.
  template <typename WeightOf>
  void plan(double budget, std::span<const ProcessDemand> demands, WeightOf weight_of,
            SheddingPlan& plan) {
    const auto claim_of = [&](const ProcessDemand& process) {
      return Claim{process.calls_per_second, weight_of(process)};
    };
    claims_.resize(demands.size());
    for (std::size_t i = 0; i < demands.size(); ++i) claims_[i] = claim_of(demands[i]);
    const double level = find_water_level(budget, claims_);

    plan.water_level = level;
    plan.levels.clear();
    plan.drop_probabilities.resize(demands.size());
    for (std::size_t i = 0; i < demands.size(); ++i) {
      plan.drop_probabilities[i] = drop_probability(claim_of(demands[i]), level);
    }
  }

 private:
  std::vector<Claim> claims_;
};

}  // namespace spillway
