#include "filter/ls_filter.h"

#include <libscap/scap.h>

#include <algorithm>
#include <cerrno>

#include "filter/nanoseconds.h"

namespace spillway {
namespace {

constexpr double kLeastKeepProbability = 1e-6;

// Credits `calls` calls that took `total_ns` in all, each like one that took `sample_ns`.
void credit(Totals& totals, const FilteredThread::Route& route, std::int64_t result, double calls,
            std::uint64_t sample_ns, std::uint64_t total_ns) {
  if (is_retry(result)) return;
  const auto bucket = std::ranges::lower_bound(kDurationBoundsSeconds, to_seconds(sample_ns)) -
                      kDurationBoundsSeconds.begin();
  for (const Direction direction : kDirections) {
    const std::optional<Kind> kind = route[static_cast<std::size_t>(direction)];
    if (!kind) continue;
    IoTotals& io = totals.io(*kind, direction);
    io.operations += calls;
    io.durations[bucket] += calls;
    io.seconds += to_seconds(total_ns);
    if (result >= 0) {
      io.bytes += calls * static_cast<double>(result);
    } else {
      io.errors += calls;
    }
  }
}

void count_descriptor(Totals& totals, EventRole::Part exit, std::int64_t result) {
  if (exit == EventRole::kOpenExit && !is_retry(result)) {
    totals.opens += 1;
    if (result < 0) totals.open_errors += 1;
  } else if (exit == EventRole::kAcceptExit && result >= 0) {
    totals.accepted_connections += 1;
  } else if (exit == EventRole::kConnectExit && (result == 0 || result == -EINPROGRESS)) {
    totals.initiated_connections += 1;
  }
}

// SplitMix64, reduced to [0, 1). The same seed must give the same output on every platform.
double draw(std::uint64_t& state) {
  std::uint64_t bits = state += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return static_cast<double>(static_cast<std::int64_t>(bits >> 11)) * 0x1p-53;
}

void begin_call(FilteredThread& thread, const ppm_evt_hdr& enter) {
  thread.exit_type = enter.type + 1;
  thread.entered_ns = enter.ts;
  thread.shed = false;
}

// Empty if the filter did not see the call begin.
std::optional<std::uint64_t> end_call(FilteredThread& thread, const ppm_evt_hdr& exit) {
  const bool paired = thread.exit_type == exit.type;
  thread.exit_type.reset();
  if (!paired) return std::nullopt;
  return exit.ts > thread.entered_ns ? exit.ts - thread.entered_ns : 0;
}

}  // namespace

void FilteredThread::settle() {
  for (Stratum& calls : strata) {
    if (calls.shed_calls == 0 || !calls.last_result) continue;
    totals->calls.shed += calls.shed_calls;
    credit(*totals, calls.route, *calls.last_result, static_cast<double>(calls.shed_calls),
           calls.last_ns, calls.shed_ns);
    calls.shed_calls = 0;
    calls.shed_ns = 0;
  }
}

LsFilter::LsFilter(ThreadDirectory& threads, std::uint64_t seed)
    : threads_(threads), roles_(make_event_roles()), random_(seed) {}

bool LsFilter::admit(const ppm_evt_hdr& event) {
  kept_exit_.reset();
  const EventRole role = event.type < roles_.size() ? roles_[event.type] : EventRole{};
  switch (role.part) {
    case EventRole::kIoEnter:
      return enter_io(event, role);
    case EventRole::kIoExit:
      return exit_io(event, role);
    case EventRole::kMessagesEnter:
      begin_call(count_lifecycle(event, role), event);
      break;
    case EventRole::kMessagesExit:
      exit_message(event, role);
      break;
    case EventRole::kLifecycleEnter:
      count_lifecycle(event, role);
      break;
    case EventRole::kOpenExit:
    case EventRole::kAcceptExit:
    case EventRole::kConnectExit:
      count_descriptor(*thread_of(event).totals, role.part,
                       integer_parameter(event, 0).value_or(-1));
      break;
    case EventRole::kGenericEnter:
      enter_generic(event, role);
      break;
    case EventRole::kGenericExit:
      exit_generic(event);
      break;
    case EventRole::kNone:
      break;
  }
  forget_lookups();
  return true;
}

FilteredThread& LsFilter::thread_of(const ppm_evt_hdr& event) {
  const auto tid = static_cast<std::int64_t>(event.tid);
  current_ = &recent_threads_[event.tid % recent_threads_.size()];
  if (current_->epoch != epoch_ || current_->tid != tid) {
    *current_ = {tid, epoch_, &threads_.thread(tid), {}};
  }
  return *current_->thread;
}

// Finds the descriptors that the event names, and the stratum for their kinds.
void LsFilter::route(FilteredThread& thread, const ppm_evt_hdr& event, const EventRole& role) {
  FilteredThread::Route kinds;
  const std::array parameters{role.read_fd, role.write_fd};
  for (std::size_t side = 0; side < parameters.size(); ++side) {
    thread.fds[side] = -1;
    if (parameters[side] == EventRole::kSomeFile) kinds[side] = Kind::kFile;
    if (parameters[side] < 0) continue;
    const std::int64_t fd = integer_parameter(event, parameters[side]).value_or(-1);
    RecentDescriptor& recent = current_->descriptors[side];
    if (recent.fd != fd) recent = {fd, threads_.kind_of(current_->tid, fd)};
    thread.fds[side] = fd;
    kinds[side] = recent.kind;
  }
  if (!kinds[0] && !kinds[1]) kinds[role.writes ? 1 : 0] = Kind::kOther;

  const auto found = std::ranges::find(thread.strata, kinds, &FilteredThread::Stratum::route);
  thread.stratum = found - thread.strata.begin();
  if (found == thread.strata.end()) thread.strata.push_back({.route = kinds});
}

bool LsFilter::should_shed(FilteredProcess& process) {
  if (process.window != window_) {
    process.window = window_;
    process.window_offered = 0;
  }
  ++process.offered;
  const auto offered = static_cast<double>(++process.window_offered);
  double keep = 1 - process.drop_probability;
  if (keep * offered > process.allowance_calls) {
    const double within = process.allowance_calls / (keep * offered);
    keep *= within * within;
  }
  if (process.window_offered <= process.sure_calls) return false;
  return keep < 1 && draw(random_) >= std::max(keep, kLeastKeepProbability);
}

bool LsFilter::enter_io(const ppm_evt_hdr& event, const EventRole& role) {
  FilteredThread& thread = thread_of(event);
  begin_call(thread, event);
  route(thread, event, role);
  // A stratum's first call is kept, or there would be nothing to scale the others from.
  thread.shed = should_shed(*thread.process) && thread.strata[thread.stratum].last_result;
  return !thread.shed;
}

bool LsFilter::exit_io(const ppm_evt_hdr& event, const EventRole& role) {
  FilteredThread& thread = thread_of(event);
  const std::optional<std::uint64_t> took_ns = end_call(thread, event);
  if (!took_ns) route(thread, event, role);
  FilteredThread::Stratum& calls = thread.strata[thread.stratum];
  if (took_ns && thread.shed) {
    ++calls.shed_calls;
    calls.shed_ns += *took_ns;  // headers carry timestamps, so time needs no estimating
    return false;
  }

  const std::uint64_t ratio = sampling_ratio(event, role);
  const std::uint64_t stands_for = (calls.shed_calls + 1) * ratio;
  const std::int64_t result = integer_parameter(event, 0).value_or(0);
  calls.last_result = result;
  // Under Falco's sampling, the enter that ends one slice can meet the exit that begins the next.
  const bool spans_gap = ratio > 1 && took_ns >= kSecondNs - kSecondNs / ratio;
  if (!spans_gap) calls.last_ns = took_ns.value_or(0);
  thread.totals->calls += {.kept = 1, .shed = stands_for - 1};
  credit(*thread.totals, calls.route, result, static_cast<double>(stands_for), calls.last_ns,
         (calls.shed_ns + calls.last_ns) * ratio);
  calls.shed_calls = 0;
  calls.shed_ns = 0;
  ++kept_io_calls_;
  ++thread.process->kept;
  kept_exit_ =
      KeptExit{current_->tid, calls.route, thread.fds, result, static_cast<double>(stands_for)};
  return true;
}

// Only the first message's exit makes an operation; the others add their bytes to it.
void LsFilter::exit_message(const ppm_evt_hdr& event, const EventRole& role) {
  const std::optional<std::int64_t> result = integer_parameter(event, 0);
  if (!result) return;  // older probes give these events no parameters
  FilteredThread& thread = thread_of(event);
  const std::optional<std::uint64_t> took_ns = end_call(thread, event);
  route(thread, event, role);
  const FilteredThread::Route& kinds = thread.strata[thread.stratum].route;
  const std::uint32_t ratio = sampling_ratio(event, role);
  if (took_ns) {
    credit(*thread.totals, kinds, *result, ratio, *took_ns, *took_ns * ratio);
  } else if (*result > 0) {
    const Direction direction = role.writes ? Direction::kWrite : Direction::kRead;
    const Kind kind = kinds[static_cast<std::size_t>(direction)].value_or(Kind::kOther);
    thread.totals->io(kind, direction).bytes += static_cast<double>(*result) * ratio;
  }
  kept_exit_ = KeptExit{current_->tid,      kinds, thread.fds, *result, static_cast<double>(ratio),
                        took_ns.has_value()};
}

FilteredThread& LsFilter::count_lifecycle(const ppm_evt_hdr& event, const EventRole& role) {
  FilteredThread& thread = thread_of(event);
  thread.exit_type.reset();
  thread.totals->calls += {.kept = 1, .shed = sampling_ratio(event, role) - 1};
  return thread;
}

void LsFilter::enter_generic(const ppm_evt_hdr& event, const EventRole& role) {
  const GenericCall call = classify_generic_call(event);
  if (call == GenericCall::kUnmonitored) return;
  FilteredThread& thread = count_lifecycle(event, role);
  if (call == GenericCall::kSync) begin_call(thread, event);
}

void LsFilter::exit_generic(const ppm_evt_hdr& event) {
  if (classify_generic_call(event) != GenericCall::kSync) return;
  FilteredThread& thread = thread_of(event);
  thread.totals->syncs += 1;
  thread.totals->sync_seconds += to_seconds(end_call(thread, event).value_or(0));
}

void LsFilter::set_sampling_ratio(std::uint32_t ratio, std::uint64_t from_ns) {
  earlier_ratio_ = ratio_;
  ratio_ = ratio;
  ratio_from_ns_ = from_ns;
}

std::uint32_t LsFilter::sampling_ratio(const ppm_evt_hdr& event, const EventRole& role) const {
  if (!role.sampled_by_falco) return 1;
  return event.ts >= ratio_from_ns_ ? ratio_ : earlier_ratio_;
}

}  // namespace spillway
