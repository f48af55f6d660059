#pragma once

#include <chrono>

namespace spillway {

// True once in each period, on a fixed schedule that skips what it has missed.
class Every {
 public:
  using Clock = std::chrono::steady_clock;

  Every(Clock::duration period, Clock::time_point start) : period_(period), next_(start + period) {}

  bool is_due(Clock::time_point now) {
    if (now < next_) return false;
    next_ += period_ * ((now - next_) / period_ + 1);
    return true;
  }

  Clock::time_point next() const { return next_; }

 private:
  Clock::duration period_;
  Clock::time_point next_;
};

}  // namespace spillway
