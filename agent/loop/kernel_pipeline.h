#pragma once

#include <optional>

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
  bool admit(const ppm_evt_hdr& event) override;
  bool read_until(Clock::time_point deadline);
  void settle(bool last = false);

  Parts parts_;

  std::uint64_t served_ = 0;
  std::uint64_t admitted_ = 0;

  // The ledger runs ahead of the rings, so a harvest waits until they have been read as far.
  std::optional<std::uint64_t> harvested_at_ns_;
  bool settled_ = false;
};

}  // namespace spillway
