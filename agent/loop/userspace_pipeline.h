#pragma once

#include "agent/loop/pipeline.h"
#include "config/settings.h"
#include "filter/ls_filter.h"

namespace spillway {

// The modes in which the gate only checks scope and the LS Filter counts. In `userspace` the
// filter also sheds, in `timeslice` Falco's probe does, and in `off` nothing does.
class UserspacePipeline : public Pipeline {
 public:
  UserspacePipeline(const Parts& parts, SheddingMode mode);

  void start(const LoadManager& load) override;
  void drain(double cpu_seconds, Interval& interval) override;
  void enforce(const LoadManager& load, const Interval& interval) override;
  void request_settling() override { settle(false); }
  bool take_settled() override { return std::exchange(settled_, false); }
  void tidy() override;
  void finish() override;

 private:
  void read_until(Clock::time_point deadline);
  void plan(const LoadManager& load, const Interval& interval);
  void adjust_time_slice(const LoadManager& load, const Interval& interval);
  void settle(bool last);

  Parts parts_;
  SheddingMode mode_;
  LsFilter filter_;
  double tick_seconds_ = 0;
  double newcomer_allowance_calls_ = 0;
  std::uint64_t lost_calls_ = 0;
  bool settled_ = false;

  std::uint32_t sampling_ratio_ = 1;
  Interval since_ratio_changed_;
};

// Parses the next event that `filter` keeps, and adds it to the detail if it is a read or write.
Inspector::Step parse_next_event(Inspector& inspector, const LsFilter& filter);

}  // namespace spillway
