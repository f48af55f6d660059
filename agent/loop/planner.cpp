#include "agent/loop/planner.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace spillway {
namespace {

// Long enough to smooth over the scheduler's time slices, short enough to follow a step.
constexpr double kDemandMemorySeconds = 0.1;
constexpr double kSilentCallsPerSecond = 1;
constexpr double kAllowanceSlack = 2;

// With more busy processes than CPUs, each runs in bursts and keeps more or less than its plan.
// That is alike for all processes, but not for a crowd and a lone one. So under a policy with
// groups, demand is remembered across the pauses, and each program's error is fed back.
constexpr double kGroupedDemandMemorySeconds = 1;
constexpr double kCorrectionGain = 0.15;
constexpr double kRepaymentSeconds = 1;
constexpr double kLongestRepaymentSeconds = 4;
constexpr double kLargestRepayment = 0.9;
constexpr double kLargestError = 4;
constexpr double kLargestCorrection = 32;

}  // namespace

ProcessDemand demand_of(const Process& process, double calls_per_second) {
  const Program& program = *process.program;
  return {.pid = process.pid,
          .calls_per_second = calls_per_second,
          .priority = process.priority,
          .container = program.container_number,
          .program = program.number};
}

void Planner::track(const std::shared_ptr<Process>& process) {
  process->active = true;
  tracked_.push_back(
      {.process = process, .offered = process->share.offered, .kept = process->share.kept});
}

void Planner::measure(double seconds, const std::function<void(const Tracked&)>& on_release) {
  const double memory = has_groups() ? kGroupedDemandMemorySeconds : kDemandMemorySeconds;
  const double gain = seconds / (seconds + memory);
  std::erase_if(tracked_, [&](Tracked& entry) {
    Process& process = *entry.process;
    const std::uint64_t calls = process.share.offered - entry.offered;
    const double rate = static_cast<double>(calls) / seconds;
    entry.idle_seconds = calls > 0 ? 0 : entry.idle_seconds + seconds;
    if (has_groups()) {
      Correction& correction = corrections_[process.program->number];
      correction.planned_calls += entry.planned_calls_per_second * seconds;
      correction.kept_calls += static_cast<double>(process.share.kept - entry.kept);
    }
    entry.kept = process.share.kept;
    entry.calls_per_second += (rate - entry.calls_per_second) * (entry.is_new ? 1 : gain);
    entry.offered = process.share.offered;
    entry.is_new = false;

    // A process that is not being shed needs no plan between its calls. Most are like that.
    const bool silent = process.share.drop_probability > 0
                            ? entry.calls_per_second < kSilentCallsPerSecond
                            : calls == 0;
    const bool stays = has_groups() ? entry.idle_seconds < memory : !silent;
    if (!process.ended && stays) return false;
    process.active = false;
    process.share.drop_probability = 0;
    on_release(entry);
    return true;
  });
  update_corrections(seconds);
}

void Planner::update_corrections(double seconds) {
  for (auto& [program, correction] : corrections_) {
    const double planned = std::exchange(correction.planned_calls, 0);
    const double excess = std::exchange(correction.kept_calls, 0) - planned;
    correction.idle_seconds = planned > 0 ? 0 : correction.idle_seconds + seconds;
    correction.excess_calls += excess;
    if (planned <= 0) continue;
    // Steer toward the plan less a repayment, which is never more than most of the plan.
    const double most_excess = planned * kLongestRepaymentSeconds / seconds;
    correction.excess_calls = std::clamp(correction.excess_calls, -most_excess, most_excess);
    const double repayment =
        std::clamp(correction.excess_calls * seconds / kRepaymentSeconds / planned,
                   -kLargestRepayment, kLargestRepayment);
    const double error = std::min(excess / planned + repayment, kLargestError);
    correction.factor = std::clamp(correction.factor * std::exp(-kCorrectionGain * error),
                                   1 / kLargestCorrection, kLargestCorrection);
  }
  std::erase_if(corrections_, [](const auto& item) {
    return item.second.idle_seconds > kGroupedDemandMemorySeconds;
  });
}

void Planner::plan(double budget_calls_per_second) {
  demands_.clear();
  for (const Tracked& entry : tracked_) {
    demands_.push_back(demand_of(*entry.process, entry.calls_per_second));
  }
  policy_->plan(budget_calls_per_second, demands_, plan_);
  for (std::size_t i = 0; i < tracked_.size(); ++i) {
    Tracked& entry = tracked_[i];
    double& drop = entry.process->share.drop_probability = plan_.drop_probabilities[i];
    entry.planned_calls_per_second = (1 - drop) * entry.calls_per_second;
    entry.relative_level = 1;
    if (!has_groups() || plan_.water_level <= 0) continue;
    entry.relative_level = plan_.levels[i] / plan_.water_level;

    // A process that the policy leaves whole stays whole.
    const auto correction = corrections_.find(demands_[i].program);
    if (drop == 0 || correction == corrections_.end()) continue;
    drop = std::max(1 - (1 - drop) * correction->second.factor, 0.0);
    entry.relative_level *= correction->second.factor;
  }
}

double Planner::allowance_calls_per_second(const Tracked& tracked) {
  return kAllowanceSlack * (1 - tracked.process->share.drop_probability) * tracked.calls_per_second;
}

}  // namespace spillway
