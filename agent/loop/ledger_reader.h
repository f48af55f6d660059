#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <vector>

#include "agent/analyzer/analyzer.h"
#include "agent/system/descriptor.h"
#include "filter/gate.h"

namespace spillway {

// Credits what the gate's ledger holds to the analyzer's programs: in every mode CPU time and
// memory, and in kernel mode the calls too.
class LedgerReader {
 public:
  using Clock = std::chrono::steady_clock;

  struct Tenant {
    std::uint32_t generation = 0;
    SlotLabel label;
    std::shared_ptr<Program> program;
  };

  LedgerReader(Gate& gate, Analyzer& analyzer);

  const Tenant& tenant_of(SlotId slot);

  // Takes the totals as they are now, for the next `settle`.
  void harvest() { gate_.ledger().harvest(harvest_); }
  // Closes the analyzer's interval.
  void settle(bool last);

  // Goes on with the walk over the tasks in scope, which starts at most once a second. It is done
  // a piece at a time, so that many tasks make it slower and not dearer.
  void continue_census(double cpu_seconds);
  // Walks all of the tasks now.
  void take_census();

 private:
  void read_tasks(std::size_t most);

  Gate& gate_;
  Analyzer& analyzer_;
  std::vector<Tenant> tenants_;  // by slot
  Tenant overflow_;
  std::vector<Ledger::Change> harvest_;

  Descriptor census_;
  Clock::time_point next_census_;
  Analyzer::Census counted_;
};

}  // namespace spillway
