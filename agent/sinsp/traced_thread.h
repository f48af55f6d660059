#pragma once

#include <libsinsp/sinsp.h>

#include <memory>

#include "agent/sinsp/process.h"

namespace spillway {

// Every entry of the thread table is one of these. For the adapter's own use.
class TracedThread : public sinsp_threadinfo {
 public:
  using sinsp_threadinfo::sinsp_threadinfo;

  ~TracedThread() override {
    filtered.settle();
    if (process && is_main_thread()) process->ended = true;
  }

  static TracedThread* from(sinsp_threadinfo* thread) {
    return static_cast<TracedThread*>(thread);  // NOLINT(*-static-cast-downcast)
  }

  // The thread that names its process: itself, if that one is not in the table.
  TracedThread& leader() {
    TracedThread* main = from(get_main_thread());
    return main ? *main : *this;
  }

  std::shared_ptr<Process> process;
  FilteredThread filtered;
  bool identified = false;  // its process's program and priority are up to date

  // Set only in entries that were made from the gate's records.
  bool from_gate = false;
  std::uint64_t process_start_ns = 0;
  double call_weight = 0;  // of the call whose exit event comes next
};

}  // namespace spillway
