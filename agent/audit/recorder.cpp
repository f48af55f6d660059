#include "agent/audit/recorder.h"

#include <poll.h>
#include <pthread.h>
#include <spdlog/spdlog.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include <array>
#include <chrono>
#include <system_error>
#include <utility>

#include "agent/system/every.h"
#include "agent/system/text.h"
#include "agent/system/usage.h"
#include "loadmanager/audit_allowance.h"

namespace spillway {
namespace {

using namespace std::chrono_literals;
using Clock = Every::Clock;

// Twice as often as promised, which leaves time for the disk.
constexpr auto kSealPeriod = 500ms;

}  // namespace

AuditRecorder::AuditRecorder(const AuditSettings& settings, v1::AuditStart start, AuditRing& ring)
    : full_allowance_(static_cast<double>(settings.calls_per_second)),
      ring_(ring),
      writer_({settings.directory, settings.key, settings.max_bytes}, std::move(start)),
      stop_(eventfd(0, EFD_CLOEXEC)) {
  if (!stop_) throw std::system_error(errno, std::generic_category(), "cannot start the trail");
  share_counts(full_allowance_, 0);
}

// An agent that fails to start has not stopped uncleanly.
AuditRecorder::~AuditRecorder() { finish(); }

void AuditRecorder::start() {
  thread_ = std::thread([this] { run(); });
  pthread_setname_np(thread_.native_handle(), "audit");
}

void AuditRecorder::run() {
  setpriority(PRIO_PROCESS, gettid(), PRIO_MIN);  // if permitted: floods must not starve it
  Clock::time_point measured_at = Clock::now();
  Every sealing(kSealPeriod, measured_at);
  Every measuring(1s, measured_at);
  double allowance = full_allowance_;
  double measured_cpu_seconds = 0;
  std::uint64_t measured_calls = 0;

  std::array<pollfd, 2> watched{{{stop_.get(), POLLIN, 0}, {ring_.fd(), POLLIN, 0}}};
  while (watched[0].revents == 0) {
    const bool more = read_calls();
    const Clock::time_point now = Clock::now();
    if (measuring.is_due(now)) {
      take_gaps();
      const double seconds = std::chrono::duration<double>(now - measured_at).count();
      const double cpu_seconds = thread_cpu_seconds();
      const auto calls = static_cast<double>(scribe_.calls_added() - measured_calls);
      allowance = next_audit_allowance(
          allowance, full_allowance_,
          {(cpu_seconds - measured_cpu_seconds) / seconds, calls / seconds}, set_point_cores_);
      ring_.set_allowance(allowance);
      measured_at = now;
      measured_cpu_seconds = cpu_seconds;
      measured_calls = scribe_.calls_added();
    }
    if (sealing.is_due(now)) {
      scribe_.seal();
      share_counts(allowance, thread_cpu_seconds());
    }
    const auto wait = std::chrono::ceil<std::chrono::milliseconds>(sealing.next() - Clock::now());
    poll(watched.data(), watched.size(), more ? 0 : std::max(static_cast<int>(wait.count()), 0));
  }
}

bool AuditRecorder::read_calls() {
  return ring_.read([this](const ProtectedCall& call) { scribe_.add(call); });
}

void AuditRecorder::take_gaps() {
  ring_.take_gaps(
      [this](const audit_gap_key& key, const audit_gap& gap) { scribe_.add(key, gap); });
}

bool AuditRecorder::finish() {
  if (std::exchange(finished_, true)) return true;
  if (thread_.joinable()) {
    eventfd_write(stop_.get(), 1);
    thread_.join();
  }
  while (read_calls()) continue;
  take_gaps();
  bool closed = true;
  try {
    scribe_.close();
  } catch (const audit::TrailError& error) {
    spdlog::error("the audit trail ends uncleanly: {}", printable(error.what()));
    closed = false;
  }
  const AuditCounts last = counts();
  share_counts(last.calls_per_second, last.cpu_seconds);
  return closed;
}

void AuditRecorder::share_counts(double allowance, double cpu_seconds) {
  const std::scoped_lock lock(mutex_);
  shared_counts_ = scribe_.counts();
  shared_counts_.calls_per_second = allowance;
  shared_counts_.cpu_seconds = cpu_seconds;
}

AuditCounts AuditRecorder::counts() const {
  const std::scoped_lock lock(mutex_);
  return shared_counts_;
}

}  // namespace spillway
