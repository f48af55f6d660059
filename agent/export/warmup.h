#pragma once

#include <prometheus/metric_family.h>

#include <chrono>
#include <cstddef>
#include <unordered_map>
#include <vector>

namespace spillway {

// Prometheus takes a counter's first sample as its baseline, so increase() misses a job that is
// over by then. This makes each new counter and histogram read 0 for a while. The host's and the
// agent's own are never held back.
class Warmup {
 public:
  using Clock = std::chrono::steady_clock;

  Warmup(Clock::duration length, std::size_t max_series);

  // A series is new from the first time that it is passed here.
  void apply(std::vector<prometheus::MetricFamily>& families, Clock::time_point now);

 private:
  struct Sighting {
    Clock::time_point first;
    Clock::time_point last;
  };

  Clock::duration length_;
  std::size_t most_remembered_;
  // By hash. One that comes back after expiring resumes from its old value, and must not read 0.
  std::unordered_map<std::size_t, Sighting> series_;
};

}  // namespace spillway
