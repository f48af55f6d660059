#pragma once

#include <functional>
#include <memory>

#include "agent/analyzer/analyzer.h"
#include "agent/sinsp/call_watcher.h"
#include "agent/sinsp/filters.h"
#include "agent/sinsp/process.h"
#include "filter/ls_filter.h"
#include "filter/records.h"

class sinsp_evt;

namespace spillway {

class TracedThread;

// libsinsp's thread table, which the paper makes the shedding plan: each process in it has its
// program, its priority and its drop probability.
class ThreadTable : public ThreadDirectory {
 public:
  using ActivityHandler = std::function<void(const std::shared_ptr<Process>&)>;

  ThreadTable(sinsp& inspector, Analyzer& analyzer);

  // Called when a process that is not `active` makes a call.
  void on_activity(ActivityHandler handler) { on_activity_ = std::move(handler); }
  void set_priorities(Priorities priorities);
  // Has each process's priority worked out anew at its next call.
  void identify_again();

  // Takes note of a call that the gate kept, before its exit event. Its descriptors are worth
  // repairing only if someone is `watching` that event.
  void expect_exit(const CallRecord& call, bool watching);

  // Shows `watcher` the event if it ends a call. The gate's own weights replace `weight`.
  void show(sinsp_evt& event, double weight, CallWatcher& watcher);

  FilteredThread& thread(std::int64_t tid) override;
  Kind kind_of(std::int64_t tid, std::int64_t fd) override;

  // Adds a kept call to the detail of its thread's program, by libsinsp's descriptor table.
  void add_sample(const LsFilter::KeptExit& call);

  // Makes up for what libsinsp does not do by itself. Call after each event.
  void follow(sinsp_evt& event);

  // Credits the calls that threads have shed and not yet accounted for.
  void settle_threads();

  // Removes the threads that made no call since then, unless `is_alive` vouches for them.
  void forget_silent_threads(std::uint64_t since_ns, const std::function<bool(pid_t)>& is_alive);

  // The thread that `thread` is looking up in /proc, if any. Its event proves it is in scope.
  std::int64_t thread_being_looked_up() const { return looking_up_; }

 private:
  TracedThread* find(std::int64_t tid);
  const std::shared_ptr<Process>& process_of(TracedThread& thread);
  void identify(TracedThread& leader);
  void set_descriptor_count(std::size_t count);
  void count_descriptors();
  void note_copied_descriptors(const TracedThread* child);
  void note_missing_thread();
  void note_missing_descriptor();

  sinsp& inspector_;
  Analyzer& analyzer_;
  Priorities priorities_;
  ActivityHandler on_activity_;
  FilteredThread stranger_;  // stands in for any thread that a full table has no room for
  std::int64_t looking_up_ = -1;
  std::size_t descriptors_ = 0;  // in all tables at the last count, plus the copies since
};

}  // namespace spillway
