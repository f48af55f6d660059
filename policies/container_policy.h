#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "policies/policy.h"
#include "policies/water_filling.h"

namespace spillway {

// Water-filling three times over: among containers, of which the host is one, then among each
// container's programs, then among each program's processes. A group weighs as much as its
// highest-priority member, so more processes win no larger share. Allocates only when there are
// more processes than ever before.
class ContainerPolicy final : public Policy {
 public:
  void plan(double budget_calls_per_second, std::span<const ProcessDemand> demands,
            SheddingPlan& plan) override;

 private:
  struct Member {
    ProcessDemand process;
    std::size_t index = 0;  // in the demands
  };

  // Divides `budget` among the runs of `members` that are the `same`, and calls
  // `give(run, claim, level)` for each. Returns the level.
  template <typename Same, typename Give>
  double divide(double budget, std::span<const Member> members, Same same, Give give);

  std::vector<Member> members_;  // by container, then program
  std::vector<Claim> claims_;
};

}  // namespace spillway
