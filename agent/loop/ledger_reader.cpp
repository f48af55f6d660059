#include "agent/loop/ledger_reader.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <span>
#include <utility>

namespace spillway {
namespace {

constexpr double kSecondsPerTask = 1.5e-6;
constexpr std::size_t kFewestTasksAtOnce = 16;
constexpr std::size_t kMostTasksAtOnce = 512;
// A little under the time between two settlings, so that each has a fresh census.
constexpr std::chrono::milliseconds kCensusPeriod{900};

}  // namespace

LedgerReader::LedgerReader(Gate& gate, Analyzer& analyzer)
    : gate_(gate),
      analyzer_(analyzer),
      tenants_(GATE_SLOTS),
      overflow_{.program = analyzer.program({.name = std::string(kOtherName)})} {}

const LedgerReader::Tenant& LedgerReader::tenant_of(SlotId slot) {
  if (slot.index == GATE_OVERFLOW_SLOT) return overflow_;
  Tenant& tenant = tenants_[slot.index];
  if (tenant.generation == slot.generation) return tenant;
  if (!gate_.ledger().is_current(slot)) return overflow_;
  tenant.generation = slot.generation;
  tenant.label = gate_.ledger().label(slot.index);
  const std::array<std::string_view, 2> cgroups{tenant.label.cgroups[0], tenant.label.cgroups[1]};
  tenant.program = analyzer_.program(analyzer_.identify(tenant.label.program, cgroups));
  return tenant;
}

void LedgerReader::settle(bool last) {
  for (const Ledger::Change& change : harvest_) {
    tenant_of(change.slot).program->fresh += change.totals;
    if (change.slot.index == GATE_OVERFLOW_SLOT) {
      analyzer_.overflows().ledger += change.totals.calls.offered();
    }
  }
  harvest_.clear();
  const Clock::time_point now = Clock::now();
  analyzer_.settle(std::chrono::duration<double>(now.time_since_epoch()).count(), last);
  for (const std::uint32_t freed : gate_.ledger().recycle(now)) tenants_[freed] = {};
}

void LedgerReader::continue_census(double cpu_seconds) {
  if (!census_) {
    if (Clock::now() < next_census_) return;
    next_census_ = Clock::now() + kCensusPeriod;
    census_ = Descriptor(gate_.open_census());
  }
  const auto affordable = static_cast<std::size_t>(cpu_seconds / kSecondsPerTask);
  read_tasks(std::clamp(affordable, kFewestTasksAtOnce, kMostTasksAtOnce));
}

void LedgerReader::take_census() {
  counted_.clear();
  census_ = Descriptor(gate_.open_census());
  while (census_) read_tasks(kMostTasksAtOnce);
}

void LedgerReader::read_tasks(std::size_t most) {
  std::array<gate_task, kMostTasksAtOnce> tasks;
  const ssize_t bytes = read(census_.get(), tasks.data(), most * sizeof(gate_task));
  if (bytes < 0 && (errno == EAGAIN || errno == EINTR)) return;
  const std::size_t count = std::max<ssize_t>(bytes, 0) / sizeof(gate_task);
  static const std::uint64_t page_bytes = sysconf(_SC_PAGESIZE);
  for (const gate_task& task : std::span(tasks.data(), count)) {
    gate_.ledger().keep({task.slot, task.generation});
    counted_[tenant_of({task.slot, task.generation}).program] +=
        {task.resident_pages * page_bytes, task.is_process, 1};
  }
  if (count > 0) return;
  census_ = Descriptor();
  analyzer_.set_resources(std::exchange(counted_, {}));
}

}  // namespace spillway
