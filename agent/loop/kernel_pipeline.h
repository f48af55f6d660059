#pragma once

#include <optional>
#include <vector>

#include "agent/loop/pipeline.h"

namespace spillway {

// Sheds in the gate. Totals come from its ledger and detail from its records; Falco's events for
// the kept calls go on to libsinsp.
class KernelPipeline : public Pipeline, private EventFilter {
 public:
  explicit KernelPipeline(const Parts& parts);

  void start(const LoadManager& load) override;
  void drain(double cpu_seconds, Interval& interval) override;
  void enforce(const LoadManager& load, const Interval& interval) override;
  void request_settling() override;
  bool take_settled() override { return std::exchange(settled_, false); }
  void tidy() override;
  void finish() override;

 private:
  struct Tenant {
    std::uint32_t generation = 0;
    SlotLabel label;
    std::shared_ptr<Program> program;
  };

  bool admit(const ppm_evt_hdr& event) override;
  bool read_until(Clock::time_point deadline);
  void settle(bool last = false);
  const Tenant& tenant_of(SlotId slot);

  Parts parts_;
  std::vector<Tenant> tenants_;  // by slot
  Tenant overflow_;

  std::uint64_t served_ = 0;
  std::uint64_t admitted_ = 0;

  // The ledger runs ahead of the rings, so a harvest waits until they have been read as far.
  std::vector<Ledger::Change> harvest_;
  std::optional<std::uint64_t> harvested_at_ns_;
  bool settled_ = false;
};

}  // namespace spillway
