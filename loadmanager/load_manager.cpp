#include "loadmanager/load_manager.h"

#include <algorithm>
#include <cmath>

namespace spillway {
namespace {

constexpr double kLongestTickSeconds = 0.05;
constexpr double kShortestTickSeconds = 0.005;
constexpr double kMostCpuPerTickSeconds = 0.004;

constexpr double kHorizonTicks = 4;
constexpr double kStandingQueueTicks = 2;
constexpr double kFixedCostMemorySeconds = 1;
constexpr double kSaturationMemorySeconds = 0.5;

// Credit is short, so that a quiet spell buys no overshoot. Debt is long, so that a lump such as
// a scrape is repaid in full; but debt from saturation would only blind the agent afterwards.
constexpr double kMostCreditTicks = 1;
constexpr double kMostDebtSeconds = 3;
constexpr double kMostDebtTicksWhenSaturated = 2;
constexpr double kMostTicksCaughtUp = 3;

// Paying off what is owed takes at most this share of the room for kept calls, and even without
// room they get this share of the set-point. Estimates then go on, and quiet processes stay whole.
constexpr double kMostRepaymentShare = 0.5;
constexpr double kLeastServingShare = 0.08;
constexpr double kLeastDrainShare = 0.1;  // a little more, or the queue could only grow

constexpr double kBurstSeconds = 0.25;
constexpr double kMostBurstCalls = 12000;  // about a quarter of a ring

// A few calls cost far more each than many, for the caches are cold. They count as fixed cost.
constexpr double kLeastCallsToMeasure = 100;
constexpr double kCostMemoryCalls = 3000;

constexpr double kLeastYield = 0.25;
constexpr double kMostYield = 1e4;
constexpr double kYieldGain = 0.45;
constexpr double kMostYieldStep = 4;

void follow(double& average, double value, double weight, double memory) {
  average += (value - average) * weight / (weight + memory);
}

}  // namespace

LoadManager::LoadManager(const Options& options)
    : set_point_(options.set_point_cores), queues_(options.queues), yield_(kLeastYield) {}

double LoadManager::tick_seconds() const {
  return std::clamp(kMostCpuPerTickSeconds / set_point_, kShortestTickSeconds, kLongestTickSeconds);
}

void LoadManager::observe(const Interval& interval) {
  if (interval.seconds <= 0) return;
  update_yield(interval);
  if (interval.served_calls > 0 &&
      interval.served_calls + interval.backlog_calls >= kLeastCallsToMeasure) {
    follow(seconds_per_call_, interval.serving_cpu_seconds / interval.served_calls,
           interval.served_calls, kCostMemoryCalls);
  }
  const double fixed_cores =
      (interval.cpu_seconds - interval.served_calls * seconds_per_call_) / interval.seconds;
  follow(fixed_cores_, fixed_cores, interval.seconds, kFixedCostMemorySeconds);

  const double tick_cpu = set_point_ * tick_seconds();
  const double most_debt =
      saturated() ? kMostDebtTicksWhenSaturated * tick_cpu : kMostDebtSeconds * set_point_;
  const double debt = debt_seconds_ + interval.cpu_seconds - set_point_ * interval.seconds;
  const bool overspent = fixed_cores > (1 - kLeastServingShare) * set_point_ || debt > most_debt;
  follow(saturation_, overspent ? 1 : 0, interval.seconds, kSaturationMemorySeconds);
  debt_seconds_ = std::clamp(debt, -kMostCreditTicks * tick_cpu, most_debt);
  backlog_calls_ = interval.backlog_calls;
}

void LoadManager::update_yield(const Interval& interval) {
  const double ratio = interval.admitted_calls / (target_calls_per_second() * interval.seconds);
  yield_ *= std::pow(std::clamp(ratio, 1 / kMostYieldStep, kMostYieldStep), kYieldGain);
  yield_ = std::clamp(yield_, kLeastYield, kMostYield);
}

double LoadManager::cpu_allowance(double elapsed_seconds, double cpu_seconds_used) const {
  const double earned = set_point_ * std::min(elapsed_seconds, kMostTicksCaughtUp * tick_seconds());
  return std::max(earned - debt_seconds_ - cpu_seconds_used,
                  kLeastDrainShare * set_point_ * tick_seconds());
}

double LoadManager::target_calls_per_second() const {
  const double standing = queues_ ? kStandingQueueTicks * set_point_ * tick_seconds() : 0;
  const double owed = debt_seconds_ + backlog_calls_ * seconds_per_call_;
  const double room = set_point_ - fixed_cores_;
  const double repayment =
      std::min((owed - standing) / (kHorizonTicks * tick_seconds()), kMostRepaymentShare * room);
  return std::max(room - repayment, kLeastServingShare * set_point_) / seconds_per_call_;
}

double LoadManager::burst_calls() const {
  return std::min(kBurstSeconds * set_point_ / seconds_per_call_, kMostBurstCalls);
}

}  // namespace spillway
