#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "agent/analyzer/snapshot.h"
#include "config/settings.h"

namespace spillway {

// An operator's counter: the sum over kept calls of a value times the call's weight, which is
// Horvitz and Thompson's estimator, for each combination of labels up to a limit.
class CustomMetric {
 public:
  CustomMetric(const CustomMetricSettings& settings, std::size_t most_series);

  // Labels may be any bytes. Past the limit, they all become (other).
  void add(const std::vector<std::string>& labels, double value, double weight);

  // Marks the series that have been idle since `expired_before`. They make room when it is needed.
  void settle(double now_seconds, double expired_before_seconds);

  CustomMetricSnapshot snapshot(bool with_expired) const;

 private:
  struct Series {
    double value = 0;
    double variance = 0;
    std::uint64_t samples = 0;
    double last_used_seconds = 0;
    bool used = false;  // since the last settling
    bool expired = false;
  };

  Series& series_for(const std::vector<std::string>& labels);

  std::string name_;
  std::vector<std::string> label_names_;
  std::size_t most_series_;
  std::map<std::vector<std::string>, Series> series_;
  Series other_;
  Series forgotten_;  // for the summary only: in the exported (other), it would read as a burst
};

}  // namespace spillway
