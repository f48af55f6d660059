#include <gtest/gtest.h>

#include "loadmanager/timeslice.h"
#include "tests/loadmanager/plant.h"

namespace spillway {
namespace {

constexpr double kSetPoint = 0.02;
constexpr double kFlood = 2e6;

// The parameter says whether the rings hold a queue.
class LoadManagerTest : public testing::TestWithParam<bool> {
 protected:
  static bool queues() { return GetParam(); }

  void flood() {
    plant_.offered_calls_per_second = kFlood;
    plant_.run(3);
  }

  // The mean absolute error of one-second windows, as a share of the set-point.
  double control_error(int windows = 10) {
    double sum = 0;
    for (int i = 0; i < windows; ++i) {
      sum += std::abs(plant_.run(1).cores() / plant_.load.set_point() - 1);
    }
    return sum / windows;
  }

  static double tolerance() { return queues() ? 0.01 : 0.03; }

  Plant plant_{{.set_point_cores = kSetPoint, .queues = queues()}};
};

TEST_P(LoadManagerTest, HoldsTheSetPointAfterAStep) {
  plant_.run(30);  // a long quiet spell must buy no overshoot
  plant_.offered_calls_per_second = kFlood;
  for (int second = 0; second < 2; ++second) {
    EXPECT_NEAR(plant_.run(1).cores(), kSetPoint, 0.15 * kSetPoint) << "second " << second;
  }
  EXPECT_LT(control_error(), tolerance());
  EXPECT_FALSE(plant_.load.saturated());
}

TEST_P(LoadManagerTest, FollowsARampUpToTheSetPointAndNoFurther) {
  for (int second = 1; second <= 40; ++second) {
    plant_.offered_calls_per_second = 1000.0 * second;
    const double unshed_cores =
        plant_.fixed_cores + plant_.offered_calls_per_second * plant_.seconds_per_call;
    EXPECT_NEAR(plant_.run(1).cores(), std::min(unshed_cores, kSetPoint), 0.12 * kSetPoint)
        << "second " << second;
  }
}

TEST_P(LoadManagerTest, ALightLoadIsKeptWholeAndBurnsNothing) {
  plant_.offered_calls_per_second = 5000;
  const Plant::Usage usage = plant_.run(30);
  EXPECT_EQ(usage.kept_calls, usage.offered_calls);
  EXPECT_EQ(usage.most_backlog_calls, 0);
  EXPECT_NEAR(usage.cores(), plant_.fixed_cores + 5000 * plant_.seconds_per_call, 0.0003);
}

TEST_P(LoadManagerTest, StopsSheddingWhenTheFloodEnds) {
  flood();
  plant_.offered_calls_per_second = 5000;
  plant_.run(1);
  const Plant::Usage usage = plant_.run(5);
  EXPECT_EQ(usage.kept_calls, usage.offered_calls);
}

TEST_P(LoadManagerTest, RepaysALump) {
  flood();
  plant_.spend(kSetPoint);  // a whole second's CPU at once
  EXPECT_NEAR(plant_.run(10).cores(), kSetPoint, 0.01 * kSetPoint);
  EXPECT_FALSE(plant_.load.saturated());
  EXPECT_LT(control_error(), tolerance());
}

TEST_P(LoadManagerTest, SaturatesAndStillKeepsSomeCalls) {
  plant_.fixed_cores = 2 * kSetPoint;
  flood();
  EXPECT_TRUE(plant_.load.saturated());
  const Plant::Usage usage = plant_.run(60);
  EXPECT_TRUE(plant_.load.saturated());
  EXPECT_GT(usage.kept_calls * plant_.seconds_per_call / usage.seconds, 0.05 * kSetPoint);
  EXPECT_LT(usage.cores(), plant_.fixed_cores + 0.12 * kSetPoint);
}

// Disabled while the least that is admitted exceeds the least that is served.
TEST_P(LoadManagerTest, TheQueueStaysShortWhileSaturated) {
  plant_.fixed_cores = 2 * kSetPoint;
  flood();
  EXPECT_LT(plant_.run(600).most_backlog_calls, 12000);
}

TEST_P(LoadManagerTest, RecoversFromALongSaturationWithoutWindUp) {
  const double fixed_cores = std::exchange(plant_.fixed_cores, 2 * kSetPoint);
  flood();
  plant_.run(120);
  plant_.fixed_cores = fixed_cores;
  EXPECT_LT(plant_.run(3).cores(), 1.1 * kSetPoint);
  EXPECT_FALSE(plant_.load.saturated());
  EXPECT_LT(control_error(), tolerance());
}

TEST_P(LoadManagerTest, FollowsANewSetPoint) {
  flood();
  for (const double cores : {0.08, 0.01, 0.5, 0.02}) {
    plant_.load.set_set_point(cores);
    plant_.run(3);
    EXPECT_LT(control_error(), tolerance()) << cores << " cores";
  }
}

TEST_P(LoadManagerTest, LearnsTheCostOfACall) {
  for (const double cost : {0.1e-6, 5e-6, 10e-6}) {
    plant_ = Plant({.set_point_cores = kSetPoint, .queues = queues()});
    plant_.seconds_per_call = cost;
    flood();
    plant_.run(7);
    EXPECT_LT(control_error(), tolerance()) << cost << " s a call";
    const double affordable = (kSetPoint - plant_.fixed_cores) / cost;
    EXPECT_NEAR(plant_.run(10).kept_calls / 10, affordable, 0.05 * affordable) << cost;
  }
}

// Disabled while a tick that serves few calls never updates their cost.
TEST_P(LoadManagerTest, TheQueueStaysShortWhenCallsAreDear) {
  plant_.seconds_per_call = 20e-6;
  flood();
  EXPECT_LT(plant_.run(600).most_backlog_calls, 12000);
}

TEST_P(LoadManagerTest, CorrectsAPlanThatMisjudgesDemand) {
  for (const double kept_per_budgeted : {0.5, 10.0}) {
    plant_.kept_per_budgeted = kept_per_budgeted;
    flood();
    EXPECT_LT(control_error(), tolerance()) << kept_per_budgeted;
  }
}

TEST_P(LoadManagerTest, IgnoresAnIntervalOfNoLength) {
  const double target = plant_.load.target_calls_per_second();
  plant_.load.observe({.cpu_seconds = 1, .admitted_calls = 1000});
  EXPECT_EQ(plant_.load.target_calls_per_second(), target);
}

INSTANTIATE_TEST_SUITE_P(Modes, LoadManagerTest, testing::Bool(),
                         [](const auto& mode) { return mode.param ? "Queue" : "NoQueue"; });

TEST(CpuAllowanceTest, AStallEarnsOnlyAFewTicks) {
  const LoadManager load({.set_point_cores = kSetPoint, .queues = true});
  const double tick_cpu = kSetPoint * load.tick_seconds();
  EXPECT_DOUBLE_EQ(load.cpu_allowance(load.tick_seconds(), 0), tick_cpu);
  EXPECT_LT(load.cpu_allowance(60, 0), 4 * tick_cpu);
  EXPECT_GT(load.cpu_allowance(load.tick_seconds(), 1), 0);
}

TEST(TimesliceTest, DoublesHalvesOrStays) {
  EXPECT_EQ(next_sampling_ratio(8, 1.34, 1), 16);
  EXPECT_EQ(next_sampling_ratio(8, 1.33, 1), 8);
  EXPECT_EQ(next_sampling_ratio(8, 0.67, 1), 8);
  EXPECT_EQ(next_sampling_ratio(8, 0.66, 1), 4);
}

TEST(TimesliceTest, StaysWithinFalcosRatios) {
  EXPECT_EQ(next_sampling_ratio(1, 0, 1), 1);
  EXPECT_EQ(next_sampling_ratio(kHighestSamplingRatio, 100, 1), kHighestSamplingRatio);
}

TEST(TimesliceTest, SettlesWithinAThirdOfTheSetPoint) {
  for (int unshed_cores = 1; unshed_cores <= 128; ++unshed_cores) {
    std::uint32_t ratio = 1;
    const auto used = [&] { return static_cast<double>(unshed_cores) / ratio; };
    for (int second = 0; second < 7; ++second) ratio = next_sampling_ratio(ratio, used(), 1);
    EXPECT_NEAR(used(), 1, 1.0 / 3);
    EXPECT_EQ(next_sampling_ratio(ratio, used(), 1), ratio);
  }
}

}  // namespace
}  // namespace spillway
