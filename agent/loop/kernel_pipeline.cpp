#include "agent/loop/kernel_pipeline.h"

#include <algorithm>
#include <utility>

#include "agent/system/usage.h"
#include "filter/nanoseconds.h"
#include "filter/records.h"

namespace spillway {
namespace {

constexpr int kStepsPerClockReading = 8;
// Less than this is not worth another look at the CPU clock, which takes a syscall.
constexpr double kNegligibleCpuSeconds = 5e-6;
// The gate announces a thread again after half of this, so a forgotten one is never missed.
constexpr std::uint64_t kForgetAfterNs = 2 * kSecondNs * GATE_ANNOUNCE_EVERY_SECONDS;

}  // namespace

KernelPipeline::KernelPipeline(const Parts& parts) : parts_(parts) {
  parts_.inspector.tap(*this);
  parts_.inspector.threads().on_activity([this](const std::shared_ptr<Process>& process) {
    const auto pid = static_cast<pid_t>(process->pid);
    process->share.offered = parts_.gate.offered(pid) - parts_.gate.offered_in_last_window(pid);
    parts_.planner.track(process);
  });
}

void KernelPipeline::start(const LoadManager& load) {
  enforce(load, {.seconds = load.tick_seconds()});
  parts_.gate.attach();
}

bool KernelPipeline::admit(const ppm_evt_hdr& event) {
  const gate_record* record = as_gate_record(event);
  if (!record) return true;
  if (harvested_at_ns_ && record->ts > *harvested_at_ns_) settle();
  served_ += record->cost;
  const LedgerReader::Tenant& tenant = parts_.ledger.tenant_of({record->slot, record->generation});
  if (record->type == GATE_THREAD_RECORD) {
    parts_.inspector.announce(ThreadRecord(*record), tenant.label);
    return false;
  }
  const CallRecord call(*record);
  for (std::size_t i = 0; i < call.transfer_count(); ++i) {
    tenant.program->add_sample(call.transfer(i));
  }
  parts_.inspector.threads().expect_exit(call, parts_.inspector.calls().is_watching());
  return false;
}

// False if the rings are empty.
bool KernelPipeline::read_until(Clock::time_point deadline) {
  do {
    for (int i = 0; i < kStepsPerClockReading; ++i) {
      if (parts_.inspector.step() == Inspector::Step::kEmpty) return false;
    }
  } while (Clock::now() < deadline);
  return true;
}

void KernelPipeline::drain(double cpu_seconds, Interval& interval) {
  const std::uint64_t served_before = served_;
  const double began = process_cpu_seconds();
  double spent = 0;
  bool more = true;
  // Wall time is cheap to read and, for one thread, never less than CPU time.
  while (more && cpu_seconds - spent > kNegligibleCpuSeconds) {
    const std::chrono::duration<double> left(cpu_seconds - spent);
    more = read_until(Clock::now() + std::chrono::duration_cast<Clock::duration>(left));
    spent = process_cpu_seconds() - began;
  }
  if (!more && harvested_at_ns_) settle();

  const std::uint64_t admitted = parts_.gate.admitted();
  interval.serving_cpu_seconds = spent;
  interval.served_calls = static_cast<double>(served_ - served_before);
  interval.admitted_calls = static_cast<double>(admitted - std::exchange(admitted_, admitted));
  interval.backlog_calls = static_cast<double>(admitted - std::min(admitted, served_));
}

void KernelPipeline::enforce(const LoadManager& load, const Interval& interval) {
  Gate& gate = parts_.gate;
  Planner& planner = parts_.planner;
  for (const Planner::Tracked& entry : planner.tracked()) {
    entry.process->share.offered = gate.offered(static_cast<pid_t>(entry.process->pid));
  }
  planner.measure(interval.seconds, [&](const Planner::Tracked& entry) {
    const Process& process = *entry.process;
    const auto pid = static_cast<pid_t>(process.pid);
    if (process.ended) return gate.clear_plan(pid);
    gate.set_plan(pid, {.weight = entry.weight()});
  });
  planner.plan(load.budget_calls_per_second());

  for (const Planner::Tracked& entry : planner.tracked()) {
    const Process& process = *entry.process;
    gate.set_plan(
        static_cast<pid_t>(process.pid),
        {process.share.drop_probability,
         Planner::allowance_calls_per_second(entry) * kGateWindowSeconds, entry.weight()});
  }
  const double steady_calls = load.target_calls_per_second() * kGateWindowSeconds;
  gate.set_water_level(planner.water_level() * kGateWindowSeconds,
                       std::max(load.burst_calls() - interval.backlog_calls, 2 * steady_calls));
}

void KernelPipeline::request_settling() {
  if (harvested_at_ns_) settle();  // the rings are a whole interval behind: stop waiting
  harvested_at_ns_ = parts_.gate.now_ns();
  parts_.ledger.harvest();
}

void KernelPipeline::settle(bool last) {
  harvested_at_ns_.reset();
  parts_.ledger.settle(last);
  settled_ = true;
}

void KernelPipeline::tidy() {
  parts_.inspector.threads().forget_silent_threads(parts_.gate.now_ns() - kForgetAfterNs,
                                                   [](pid_t) { return false; });
}

void KernelPipeline::finish() {
  parts_.gate.detach();
  read_until(Clock::time_point::max());
  request_settling();
  settle(true);
}

}  // namespace spillway
