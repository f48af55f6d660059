#include "agent/loop/userspace_pipeline.h"

#include <unistd.h>

#include <random>
#include <utility>

#include "filter/nanoseconds.h"
#include "filter/probe.h"
#include "loadmanager/timeslice.h"

namespace spillway {
namespace {

constexpr std::uint64_t kForgetAfterNs = 60 * kSecondNs;
constexpr int kStepsPerClockReading = 64;
constexpr double kEventsPerCall = 2;

}  // namespace

Inspector::Step parse_next_event(Inspector& inspector, const LsFilter& filter) {
  const Inspector::Step step = inspector.step();
  if (const auto& call = filter.kept_exit(); call && step == Inspector::Step::kParsed) {
    inspector.threads().add_sample(*call);
  }
  return step;
}

UserspacePipeline::UserspacePipeline(const Parts& parts, SheddingMode mode)
    : parts_(parts), mode_(mode), filter_(parts.inspector.threads(), std::random_device()()) {
  parts_.inspector.tap(filter_);
  if (mode_ != SheddingMode::kUserspace) return;
  parts_.inspector.threads().on_activity([this](const std::shared_ptr<Process>& process) {
    process->share.allowance_calls = newcomer_allowance_calls_ * process->priority;
    parts_.planner.track(process);
  });
}

void UserspacePipeline::start(const LoadManager& load) {
  enforce(load, {.seconds = load.tick_seconds()});
  parts_.inspector.import_threads(parts_.gate.attach(),
                                  [&gate = parts_.gate](pid_t pid) { return gate.covers(pid); });
}

void UserspacePipeline::read_until(Clock::time_point deadline) {
  filter_.forget_lookups();
  filter_.next_window();
  do {
    for (int i = 0; i < kStepsPerClockReading; ++i) {
      if (parse_next_event(parts_.inspector, filter_) == Inspector::Step::kEmpty) return;
    }
  } while (Clock::now() < deadline);
}

// Every call is in the rings, so nothing can wait. The deadline only lets the loop take its turn.
void UserspacePipeline::drain(double /*cpu_seconds*/, Interval& interval) {
  const std::uint64_t kept_before = filter_.kept_io_calls();
  const std::chrono::duration<double> tick(tick_seconds_);
  read_until(Clock::now() + std::chrono::duration_cast<Clock::duration>(tick));
  interval.served_calls = static_cast<double>(filter_.kept_io_calls() - kept_before);
  interval.admitted_calls = interval.served_calls;
  interval.serving_cpu_seconds =
      interval.served_calls * kEventsPerCall * parts_.inspector.tap().seconds_per_admitted_event();
}

void UserspacePipeline::enforce(const LoadManager& load, const Interval& interval) {
  tick_seconds_ = load.tick_seconds();
  if (mode_ == SheddingMode::kUserspace) plan(load, interval);
  if (mode_ == SheddingMode::kTimeslice) adjust_time_slice(load, interval);
}

void UserspacePipeline::plan(const LoadManager& load, const Interval& interval) {
  Planner& planner = parts_.planner;
  planner.measure(interval.seconds, [](const Planner::Tracked&) {});
  planner.plan(load.budget_calls_per_second());
  // Nothing queues here, so a burst is paid for at once and must be shorter than the gate's.
  newcomer_allowance_calls_ =
      std::min(planner.water_level() * tick_seconds_, load.burst_calls() / 4);
  for (const Planner::Tracked& entry : planner.tracked()) {
    FilteredProcess& share = entry.process->share;
    share.allowance_calls = share.drop_probability > 0
                                ? Planner::allowance_calls_per_second(entry) * tick_seconds_
                                : newcomer_allowance_calls_ * entry.weight();
    share.sure_calls = static_cast<std::uint64_t>(
        std::min(share.allowance_calls / double{GATE_SURE_SHARE}, double{GATE_SURE_CALLS}));
  }
}

// The probe's slices start on the second, so the ratio changes in the last tick before one. Each
// slice is then scaled by the ratio that cut it.
void UserspacePipeline::adjust_time_slice(const LoadManager& load, const Interval& interval) {
  since_ratio_changed_.seconds += interval.seconds;
  since_ratio_changed_.cpu_seconds += interval.cpu_seconds;
  const std::uint64_t now_ns = parts_.gate.now_ns();
  const std::uint64_t left_ns = kSecondNs - (now_ns - parts_.gate.boot_time_ns()) % kSecondNs;
  if (since_ratio_changed_.seconds < 0.5 || to_seconds(left_ns) > tick_seconds_) {
    return;
  }
  const Interval past = std::exchange(since_ratio_changed_, {});
  sampling_ratio_ =
      next_sampling_ratio(sampling_ratio_, past.cpu_seconds / past.seconds, load.set_point());
  filter_.set_sampling_ratio(sampling_ratio_, now_ns + left_ns);
  parts_.inspector.set_sampling_ratio(sampling_ratio_);
}

void UserspacePipeline::settle(bool last) {
  parts_.inspector.threads().settle_threads();
  parts_.inspector.renew_lookup_budget();
  const std::uint64_t lost = calls_in(events_lost_to_full_rings());
  if (lost > lost_calls_) {
    parts_.analyzer.program({})->fresh.calls.lost += lost - std::exchange(lost_calls_, lost);
  }
  parts_.ledger.harvest();
  parts_.ledger.settle(last);
  settled_ = true;
}

void UserspacePipeline::tidy() {
  parts_.inspector.threads().forget_silent_threads(parts_.gate.now_ns() - kForgetAfterNs,
                                                   [](pid_t tid) { return getpgid(tid) >= 0; });
}

void UserspacePipeline::finish() {
  parts_.gate.detach();
  read_until(Clock::time_point::max());
  settle(true);
}

}  // namespace spillway
