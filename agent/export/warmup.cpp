#include "agent/export/warmup.h"

#include <algorithm>
#include <array>
#include <string>

namespace spillway {
namespace {

constexpr std::size_t kRememberedPerSeries = 4;

// These are there from the agent's start.
constexpr std::array kNeverHeldBack{"spillway_host_", "spillway_otlp_", "spillway_audit_",
                                    "spillway_overflows_"};

bool is_held_back(const prometheus::MetricFamily& family) {
  const bool counts = family.type == prometheus::MetricType::Counter ||
                      family.type == prometheus::MetricType::Histogram;
  const auto begins_with = [&](const char* prefix) { return family.name.starts_with(prefix); };
  return counts && begins_with("spillway_") && std::ranges::none_of(kNeverHeldBack, begins_with);
}

void zero(prometheus::ClientMetric& metric) {
  metric.counter.value = 0;
  metric.histogram.sample_count = 0;
  metric.histogram.sample_sum = 0;
  for (auto& bucket : metric.histogram.bucket) bucket.cumulative_count = 0;
}

}  // namespace

Warmup::Warmup(Clock::duration length, std::size_t max_series)
    : length_(length), most_remembered_(kRememberedPerSeries * max_series) {}

void Warmup::apply(std::vector<prometheus::MetricFamily>& families, Clock::time_point now) {
  const std::hash<std::string> hash;
  for (prometheus::MetricFamily& family : families) {
    if (!is_held_back(family)) continue;
    for (prometheus::ClientMetric& metric : family.metric) {
      if (metric.label.empty()) continue;  // there from the start
      std::size_t identity = hash(family.name);
      for (const auto& label : metric.label) identity = identity * 1'000'003 + hash(label.value);
      Sighting& sighting = series_.try_emplace(identity, Sighting{now, now}).first->second;
      sighting.last = now;
      if (now - sighting.first < length_) zero(metric);
    }
  }
  if (series_.size() <= most_remembered_) return;

  // Forget the older half of those that are gone.
  std::vector<Clock::time_point> ages;
  ages.reserve(series_.size());
  for (const auto& [identity, sighting] : series_) ages.push_back(sighting.last);
  const auto middle = ages.begin() + static_cast<std::ptrdiff_t>(ages.size() / 2);
  std::ranges::nth_element(ages, middle);
  std::erase_if(series_, [&](const auto& item) {
    return item.second.last <= *middle && item.second.last < now;
  });
}

}  // namespace spillway
