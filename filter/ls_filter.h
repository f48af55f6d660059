#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "filter/call.h"
#include "filter/engine_tap.h"
#include "filter/event_roles.h"
#include "filter/totals.h"

namespace spillway {

// A process's entry in the shedding plan, which lives in the thread table.
struct FilteredProcess {
  double drop_probability = 0;
  // Past this many kept calls in a window the probability falls, so that as many again are kept.
  double allowance_calls = std::numeric_limits<double>::infinity();
  // This many in a window are always kept, in case the plan is for a flood that has ended.
  std::uint64_t sure_calls = 0;

  std::uint64_t offered = 0;  // calls that can be shed
  std::uint64_t kept = 0;     // of those
  std::uint64_t window = 0;
  std::uint64_t window_offered = 0;
};

// What the filter remembers about a thread, also in the thread table.
struct FilteredThread {
  // The kinds of the descriptors that a call reads and writes.
  using Route = std::array<std::optional<Kind>, 2>;

  // The calls of one route. Those shed since the last kept call are taken to be like the next.
  struct Stratum {
    Route route;
    std::uint64_t shed_calls = 0;
    std::uint64_t shed_ns = 0;
    std::optional<std::int64_t> last_result;
    std::uint64_t last_ns = 0;
  };

  std::shared_ptr<FilteredProcess> process;
  std::shared_ptr<Totals> totals;  // where its calls are credited
  std::vector<Stratum> strata;

  // The call in flight.
  std::optional<std::uint16_t> exit_type;
  std::uint64_t entered_ns = 0;
  std::size_t stratum = 0;
  bool shed = false;
  std::array<std::int64_t, 2> fds{-1, -1};

  // Credits the calls that were shed since the last kept one, as being like that one.
  void settle();
};

class ThreadDirectory {
 public:
  virtual ~ThreadDirectory() = default;

  // Valid until libsinsp parses an event other than a read or a write.
  virtual FilteredThread& thread(std::int64_t tid) = 0;
  virtual Kind kind_of(std::int64_t tid, std::int64_t fd) = 0;
};

// The paper's LS Filter (section 4.3). It sheds reads and writes on their header, and the
// descriptor in their enter event, before libsinsp parses them. An enter and its exit share their
// fate. Lifecycle calls always pass, because libsinsp's tables are all it has to go by.
class LsFilter : public EventFilter {
 public:
  // The exit event that was just admitted, for whoever can name its descriptors.
  struct KeptExit {
    std::int64_t tid = 0;
    FilteredThread::Route route;
    std::array<std::int64_t, 2> fds{};  // by direction; negative if the event does not say
    std::int64_t result = 0;
    double weight = 1;
    bool is_operation = true;  // false for the later messages of one call
  };

  LsFilter(ThreadDirectory& threads, std::uint64_t seed);

  bool admit(const ppm_evt_hdr& event) override;
  double weight() const override { return kept_exit_ ? kept_exit_->weight : 1; }

  // Empty unless the last event admitted was the exit of a read or a write.
  const std::optional<KeptExit>& kept_exit() const { return kept_exit_; }
  std::uint64_t kept_io_calls() const { return kept_io_calls_; }

  // Call when the thread table may have changed other than by an event.
  void forget_lookups() { ++epoch_; }
  // Starts a new window for the allowances.
  void next_window() { ++window_; }
  // From `from_ns` on, Falco's own sampling lets through one call in `ratio`.
  void set_sampling_ratio(std::uint32_t ratio, std::uint64_t from_ns);

 private:
  struct RecentDescriptor {
    std::int64_t fd = std::numeric_limits<std::int64_t>::min();
    Kind kind = Kind::kOther;
  };

  // The rings are merged by time, so the threads that are running take turns event by event.
  struct RecentThread {
    std::int64_t tid = 0;
    std::uint64_t epoch = 0;
    FilteredThread* thread = nullptr;
    std::array<RecentDescriptor, 2> descriptors;  // by direction
  };

  FilteredThread& thread_of(const ppm_evt_hdr& event);
  void route(FilteredThread& thread, const ppm_evt_hdr& event, const EventRole& role);
  bool should_shed(FilteredProcess& process);
  bool enter_io(const ppm_evt_hdr& event, const EventRole& role);
  bool exit_io(const ppm_evt_hdr& event, const EventRole& role);
  void exit_message(const ppm_evt_hdr& event, const EventRole& role);
  FilteredThread& count_lifecycle(const ppm_evt_hdr& event, const EventRole& role);
  void enter_generic(const ppm_evt_hdr& event, const EventRole& role);
  void exit_generic(const ppm_evt_hdr& event);
  std::uint32_t sampling_ratio(const ppm_evt_hdr& event, const EventRole& role) const;

  ThreadDirectory& threads_;
  std::vector<EventRole> roles_;
  std::uint64_t random_;
  std::uint64_t window_ = 1;
  std::uint64_t kept_io_calls_ = 0;
  std::optional<KeptExit> kept_exit_;

  std::uint32_t earlier_ratio_ = 1;
  std::uint32_t ratio_ = 1;
  std::uint64_t ratio_from_ns_ = 0;

  std::uint64_t epoch_ = 1;  // lookups from an earlier one are void
  std::array<RecentThread, 64> recent_threads_;
  RecentThread* current_ = nullptr;
};

}  // namespace spillway
