#pragma once

#include <prometheus/metric_family.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "agent/analyzer/snapshot.h"

namespace spillway {

// Turns metric families into serialized ExportMetricsServiceRequests.
class OtlpEncoder {
 public:
  using Time = std::chrono::system_clock::time_point;

  // Receivers usually refuse more than 4 MiB. Staying well below also bounds the scratch memory.
  static constexpr std::size_t kMaxRequestBytes = 1 << 20;

  explicit OtlpEncoder(Time start);

  // A family may span requests; each request stands alone.
  std::vector<std::string> encode(const std::vector<prometheus::MetricFamily>& families,
                                  const AgentSnapshot& agent, Time now);

 private:
  struct Series {
    std::uint64_t start_nanoseconds = 0;
    std::uint64_t seen_nanoseconds = 0;
    double total = 0;
  };

  // Programs come and go, so a series that is new, or has fallen, started at the previous push.
  std::uint64_t start_of(std::size_t series_hash, double total);

  std::uint64_t previous_nanoseconds_ = 0;
  std::uint64_t now_nanoseconds_;
  std::unordered_map<std::size_t, Series> series_;
};

}  // namespace spillway
