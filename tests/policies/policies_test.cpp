#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <map>
#include <numeric>
#include <random>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "policies/registry.h"

namespace spillway {
namespace {

using ::testing::DoubleEq;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

constexpr unsigned kSeeds = 300;
constexpr double kRounding = 1e-9;  // relative to the total demand

struct Load {
  double budget = 0;
  std::vector<ProcessDemand> demands;
};

ProcessDemand process(double calls_per_second, double priority = 1) {
  return {.calls_per_second = calls_per_second, .priority = priority};
}

SheddingPlan plan_for(std::string_view policy, const Load& load) {
  SheddingPlan plan;
  make_policy(policy)->plan(load.budget, load.demands, plan);
  return plan;
}

std::vector<double> kept_rates(std::string_view policy, const Load& load) {
  std::vector<double> kept = plan_for(policy, load).drop_probabilities;
  for (std::size_t i = 0; i < kept.size(); ++i) {
    kept[i] = (1 - kept[i]) * load.demands[i].calls_per_second;
  }
  return kept;
}

double total_demand(const Load& load) {
  double total = 0;
  for (const ProcessDemand& demand : load.demands) total += demand.calls_per_second;
  return total;
}

// Rates over seven decades, some idle and some tied; budgets from starved to ample.
Load random_load(unsigned seed) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<double> unit;
  Load load;
  load.demands.resize(seed % 100 == 0 ? 10'000 : 1 + random() % 60);
  for (ProcessDemand& demand : load.demands) {
    const double shape = unit(random);
    if (shape > 0.1) demand.calls_per_second = shape < 0.3 ? 100 : std::pow(10, 7 * unit(random));
    demand.priority = std::pow(10, 3 * unit(random) - 1);
  }
  load.budget = total_demand(load) * std::pow(10, 1 - 5 * unit(random));
  return load;
}

// Equation 13 taken literally: one process at a time, in ascending demand over priority.
std::vector<double> kept_rates_by_sorting(const Load& load) {
  std::vector<std::size_t> order(load.demands.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return load.demands[a].calls_per_second / load.demands[a].priority <
           load.demands[b].calls_per_second / load.demands[b].priority;
  });
  double budget = load.budget;
  double weight = 0;
  for (const ProcessDemand& demand : load.demands) weight += demand.priority;
  std::vector<double> kept(order.size());
  for (const std::size_t i : order) {
    const ProcessDemand& demand = load.demands[i];
    kept[i] = std::min(demand.calls_per_second, budget * demand.priority / weight);
    budget -= kept[i];
    weight -= demand.priority;
  }
  return kept;
}

class EveryPolicy : public ::testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Policies, EveryPolicy, ::testing::Values("fair", "priority"));

TEST_P(EveryPolicy, NeitherExceedsNorWastesTheBudget) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    const Load load = random_load(seed);
    const std::vector<double> kept = kept_rates(GetParam(), load);
    const double demand = total_demand(load);
    ASSERT_NEAR(std::accumulate(kept.begin(), kept.end(), 0.0), std::min(load.budget, demand),
                kRounding * demand)
        << "seed " << seed;
  }
}

TEST_P(EveryPolicy, MoreBudgetNeverShedsMore) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    Load load = random_load(seed);
    const std::vector<double> before = plan_for(GetParam(), load).drop_probabilities;
    load.budget *= 1.5;
    const std::vector<double> after = plan_for(GetParam(), load).drop_probabilities;
    for (std::size_t i = 0; i < after.size(); ++i) {
      ASSERT_TRUE(0 <= after[i] && after[i] <= before[i] && before[i] <= 1) << "seed " << seed;
    }
  }
}

TEST_P(EveryPolicy, LeavesSmallProcessesUntouched) {
  const SheddingPlan plan =
      plan_for(GetParam(), {1000, {process(9000), process(100), process(0), process(450)}});
  EXPECT_THAT(plan.drop_probabilities, ElementsAre(DoubleEq(0.95), 0, 0, 0));
  EXPECT_DOUBLE_EQ(plan.water_level, 450);
}

TEST_P(EveryPolicy, ShedsEverythingWithoutABudget) {
  for (const double budget : {0.0, -5.0, std::numeric_limits<double>::quiet_NaN()}) {
    const SheddingPlan plan = plan_for(GetParam(), {budget, {process(10), process(0)}});
    EXPECT_THAT(plan.drop_probabilities, ElementsAre(1, 0));
    EXPECT_EQ(plan.water_level, 0);
  }
}

TEST_P(EveryPolicy, OffersTheSpareBudgetToNewcomers) {
  EXPECT_EQ(plan_for(GetParam(), {100, {}}).water_level, 100);
  EXPECT_EQ(plan_for(GetParam(), {100, {process(0)}}).water_level, 100);
  EXPECT_EQ(plan_for(GetParam(), {100, {process(30), process(10)}}).water_level, 90);
}

TEST_P(EveryPolicy, ShedsNothingWithAnInfiniteBudget) {
  Load load = random_load(1);
  load.budget = std::numeric_limits<double>::infinity();
  EXPECT_THAT(plan_for(GetParam(), load).drop_probabilities, Each(0));
}

TEST_P(EveryPolicy, OverwritesThePlanInPlace) {
  const auto policy = make_policy(GetParam());
  SheddingPlan plan;
  policy->plan(0, random_load(0).demands, plan);
  const double* storage = plan.drop_probabilities.data();
  policy->plan(10, std::vector{process(2), process(16)}, plan);
  EXPECT_THAT(plan.drop_probabilities, ElementsAre(0, 0.5));
  EXPECT_EQ(plan.drop_probabilities.data(), storage);
}

TEST(FairPolicy, EqualsPriorityWithEqualWeights) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    Load load = random_load(seed);
    const std::vector<double> fair = plan_for("fair", load).drop_probabilities;
    for (ProcessDemand& demand : load.demands) demand.priority = 3;
    const std::vector<double> priority = plan_for("priority", load).drop_probabilities;
    for (std::size_t i = 0; i < fair.size(); ++i) {
      ASSERT_NEAR(fair[i], priority[i], kRounding) << "seed " << seed;
    }
  }
}

TEST(PriorityPolicy, MatchesThePapersSortedAssignment) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    const Load load = random_load(seed);
    const std::vector<double> expected = kept_rates_by_sorting(load);
    const std::vector<double> kept = kept_rates("priority", load);
    for (std::size_t i = 0; i < kept.size(); ++i) {
      ASSERT_NEAR(kept[i], expected[i], kRounding * load.demands[i].calls_per_second)
          << "seed " << seed;
    }
  }
}

TEST(PriorityPolicy, KeepsEqualFloodsInTheRatioOfTheirPriorities) {
  const Load load{5100, {process(1e6, 4), process(1e6, 1), process(100, 1)}};
  const std::vector<double> kept = kept_rates("priority", load);
  EXPECT_NEAR(kept[0], 4000, 1e-6);
  EXPECT_NEAR(kept[1], 1000, 1e-6);
  EXPECT_EQ(kept[2], 100);
  EXPECT_DOUBLE_EQ(plan_for("priority", load).water_level, 1000);
}

TEST(ContainerPolicy, DividesAmongContainersThenProgramsThenProcesses) {
  const Load load{1300,
                  {{1, 1e6, 1, 0, 1},
                   {2, 1e6, 3, 7, 2},
                   {3, 1e6, 1, 7, 2},
                   {4, 1e6, 1, 7, 3},
                   {5, 100, 1, 8, 4}}};
  const std::vector<double> kept = kept_rates("container", load);
  const std::vector<double> expected{300, 506.25, 168.75, 225, 100};
  EXPECT_THAT(kept, ::testing::Pointwise(::testing::DoubleNear(1e-6), expected));
  EXPECT_THAT(
      plan_for("container", load).levels,
      ::testing::Pointwise(::testing::DoubleNear(1e-6), {300.0, 168.75, 168.75, 225.0, 300.0}));
}

Load grouped_load(unsigned seed) {
  Load load = random_load(seed);
  std::mt19937 random(seed);
  for (ProcessDemand& demand : load.demands) {
    demand.program = random() % 12;
    demand.container = demand.program % 4;
  }
  return load;
}

TEST(ContainerPolicy, SpendsTheBudgetAndShedsNothingThatFits) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    const Load load = grouped_load(seed);
    const double total = total_demand(load);
    const std::vector<double> kept = kept_rates("container", load);
    ASSERT_NEAR(std::reduce(kept.begin(), kept.end()), std::min(load.budget, total),
                kRounding * total)
        << "seed " << seed;
    for (const double drop : plan_for("container", load).drop_probabilities) {
      ASSERT_TRUE(drop >= 0 && drop <= (total <= load.budget ? 0 : 1)) << "seed " << seed;
    }
  }
}

TEST(ContainerPolicy, ForkingWinsNoLargerShare) {
  const auto kept_by_program = [](const Load& load) {
    const std::vector<double> kept = kept_rates("container", load);
    std::map<std::uint64_t, double> sums;
    for (std::size_t i = 0; i < kept.size(); ++i) sums[load.demands[i].program] += kept[i];
    return sums;
  };
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    Load load = grouped_load(seed);
    load.demands[0].calls_per_second = 100 * (load.budget + 1);
    const auto before = kept_by_program(load);
    const ProcessDemand flood = load.demands[0];
    load.demands.insert(load.demands.end(), 500, flood);
    for (const auto& [program, kept] : kept_by_program(load)) {
      ASSERT_NEAR(kept, before.at(program), 1e-6 * load.budget) << "seed " << seed;
    }
  }
}

TEST(Registry, NamesTheChoices) {
  EXPECT_THAT([] { make_policy("random"); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("use one of fair, priority")));
}

}  // namespace
}  // namespace spillway
