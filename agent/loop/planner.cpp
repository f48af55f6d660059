#include "agent/loop/planner.h"

#include <algorithm>

namespace spillway {
namespace {

// Long enough to smooth over the scheduler's time slices, short enough to follow a step.
constexpr double kDemandMemorySeconds = 0.1;
constexpr double kSilentCallsPerSecond = 1;
constexpr double kAllowanceSlack = 2;

// With more busy processes than CPUs, each runs in bursts. A crowd's bursts even out and a lone
// process's do not, so between groups the lone one would lose its share at every pause. Under a
// policy with groups, demand is therefore remembered over several pauses.
constexpr double kLongestPauseSeconds = 1;
constexpr double kPausesRemembered = 6;
constexpr double kPauseGain = 0.25;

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
  tracked_.push_back({.process = process, .offered = process->share.offered});
}

void Planner::measure(double seconds, const std::function<void(const Tracked&)>& on_release) {
  const bool grouped = !plan_.levels.empty();
  std::erase_if(tracked_, [&](Tracked& entry) {
    Process& process = *entry.process;
    const std::uint64_t calls = process.share.offered - entry.offered;
    const double rate = static_cast<double>(calls) / seconds;
    if (calls > 0) entry.pause_seconds += (entry.idle_seconds - entry.pause_seconds) * kPauseGain;
    if (!grouped) entry.pause_seconds = 0;
    entry.idle_seconds = calls > 0 ? 0 : entry.idle_seconds + seconds;
    const double memory = kDemandMemorySeconds + kPausesRemembered * entry.pause_seconds;
    const double gain = seconds / (seconds + memory);
    entry.calls_per_second += (rate - entry.calls_per_second) * (entry.is_new ? 1 : gain);
    entry.offered = process.share.offered;
    entry.is_new = false;

    // A process that is not being shed needs no plan between its calls. Most are like that.
    const bool silent = process.share.drop_probability > 0
                            ? entry.calls_per_second < kSilentCallsPerSecond
                            : calls == 0;
    const bool stays = grouped ? entry.idle_seconds < kLongestPauseSeconds : !silent;
    if (!process.ended && stays) return false;
    process.active = false;
    process.share.drop_probability = 0;
    on_release(entry);
    return true;
  });
}

void Planner::plan(double budget_calls_per_second) {
  demands_.clear();
  for (const Tracked& entry : tracked_) {
    demands_.push_back(demand_of(*entry.process, entry.calls_per_second));
  }
  policy_->plan(budget_calls_per_second, demands_, plan_);
  for (std::size_t i = 0; i < tracked_.size(); ++i) {
    tracked_[i].process->share.drop_probability = plan_.drop_probabilities[i];
    tracked_[i].relative_level =
        plan_.levels.empty() || plan_.water_level <= 0 ? 1 : plan_.levels[i] / plan_.water_level;
  }
}

double Planner::allowance_calls_per_second(const Tracked& tracked) {
  return kAllowanceSlack * (1 - tracked.process->share.drop_probability) * tracked.calls_per_second;
}

}  // namespace spillway
