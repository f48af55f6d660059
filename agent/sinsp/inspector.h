#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "agent/analyzer/analyzer.h"
#include "agent/sinsp/filters.h"
#include "agent/sinsp/thread_table.h"
#include "filter/engine_tap.h"
#include "filter/ledger.h"
#include "filter/records.h"

namespace spillway {

class CaptureFeed;
class CaptureReader;

// The adapter around libsinsp. Its types and exceptions stop in this folder: failures leave as
// std::runtime_error. There can be one open Inspector at a time.
class Inspector {
 public:
  enum class Step : std::uint8_t {
    kParsed,
    kSkipped,  // there was input, but no event came of it
    kEmpty,    // a live source has nothing for now
    kEnd,      // a capture is over
  };

  explicit Inspector(Analyzer& analyzer);
  ~Inspector();

  // Loads Falco's probe without attaching it, and reads nothing about any process.
  void open_probe(const std::string& host_root, unsigned most_rings);
  // `reader` must outlive the calls to `step`, which throws CaptureDamage or CaptureRefusal.
  void open_capture(CaptureReader& reader);

  // Every event passes `filter`, which must outlive the calls to `step`.
  void tap(EventFilter& filter);
  const EngineTap& tap() const { return *tap_; }

  // Reads these threads from /proc, and later a few more if `in_scope` allows them.
  void import_threads(const std::vector<pid_t>& tids, std::function<bool(pid_t)> in_scope);
  void renew_lookup_budget();

  void announce(const ThreadRecord& record, const SlotLabel& label);

  // For the filter fields container.* and k8s.*.
  void add_container(const ContainerInfo& container);
  void remove_container(const std::string& id);
  // As a capture describes it.
  std::optional<ContainerInfo> find_container(const std::string& id);

  void set_sampling_ratio(std::uint32_t ratio);

  // Parses the next event that the filter admits.
  Step step();
  std::uint64_t unparsed_events() const { return unparsed_events_; }

  ThreadTable& threads() { return *threads_; }
  FilterCompiler& filters() { return *filters_; }
  CallWatcher& calls() { return calls_; }

 private:
  class ThreadFactory;

  bool may_read_proc(std::int64_t tid);

  std::unique_ptr<ThreadFactory> factory_;
  std::unique_ptr<CaptureFeed> feed_;
  std::unique_ptr<sinsp> sinsp_;
  std::unique_ptr<FilterCompiler> filters_;
  CallWatcher calls_;
  std::unique_ptr<ThreadTable> threads_;
  std::unique_ptr<EngineTap> tap_;

  std::vector<pid_t> importing_;  // sorted
  std::function<bool(pid_t)> in_scope_;
  int lookups_left_ = 0;
  std::uint64_t unparsed_events_ = 0;
};

}  // namespace spillway
