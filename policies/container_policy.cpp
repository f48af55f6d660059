#include "policies/container_policy.h"

#include <algorithm>
#include <tuple>

namespace spillway {

template <typename Same, typename Give>
double ContainerPolicy::divide(double budget, std::span<const Member> members, Same same,
                               Give give) {
  const auto for_each_run = [&](auto visit) {
    for (std::span<const Member> rest = members; !rest.empty();) {
      Claim claim{0, 0};
      std::size_t size = 0;
      do {
        claim.demand += rest[size].process.calls_per_second;
        claim.weight = std::max(claim.weight, rest[size].process.priority);
      } while (++size < rest.size() && same(rest.front().process, rest[size].process));
      visit(rest.first(size), claim);
      rest = rest.subspan(size);
    }
  };
  // The claims are done with before `give` is called, so every depth can use the same storage.
  claims_.clear();
  for_each_run([&](auto /*run*/, const Claim& claim) { claims_.push_back(claim); });
  const double level = find_water_level(budget, claims_);
  for_each_run([&](auto run, const Claim& claim) { give(run, claim, level); });
  return level;
}

void ContainerPolicy::plan(double budget_calls_per_second, std::span<const ProcessDemand> demands,
                           SheddingPlan& plan) {
  claims_.reserve(demands.size());
  members_.resize(demands.size());
  for (std::size_t i = 0; i < demands.size(); ++i) members_[i] = {demands[i], i};
  std::sort(members_.begin(), members_.end(), [](const Member& a, const Member& b) {
    return std::tie(a.process.container, a.process.program) <
           std::tie(b.process.container, b.process.program);
  });
  plan.drop_probabilities.resize(demands.size());
  plan.levels.resize(demands.size());

  // A group that fits must be whole, though rounding may leave weight * level just short.
  const auto share_of = [](const Claim& claim, double level) {
    constexpr double kRounding = 1e-12;
    const double share = claim.weight * level;
    return share < claim.demand * (1 - kRounding) ? share
                                                  : std::max(share, claim.demand * (1 + kRounding));
  };
  const auto to_process = [&](auto run, const Claim& claim, double level) {
    plan.drop_probabilities[run.front().index] =
        share_of(claim, level) < claim.demand ? drop_probability(claim, level) : 0;
    plan.levels[run.front().index] = level;
  };
  const auto to_program = [&](auto run, const Claim& claim, double level) {
    const auto never = [](const auto& /*a*/, const auto& /*b*/) { return false; };
    divide(share_of(claim, level), run, never, to_process);
  };
  const auto to_container = [&](auto run, const Claim& claim, double level) {
    const auto same_program = [](const auto& a, const auto& b) { return a.program == b.program; };
    divide(share_of(claim, level), run, same_program, to_program);
  };
  const auto same_container = [](const auto& a, const auto& b) {
    return a.container == b.container;
  };
  plan.water_level = divide(budget_calls_per_second, members_, same_container, to_container);
}

}  // namespace spillway
