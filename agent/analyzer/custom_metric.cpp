#include "agent/analyzer/custom_metric.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "agent/system/text.h"

namespace spillway {

CustomMetric::CustomMetric(const CustomMetricSettings& settings, std::size_t most_series)
    : name_(settings.name), most_series_(most_series) {
  for (const CustomMetricSettings::Label& label : settings.labels) {
    label_names_.push_back(label.name);
  }
}

CustomMetric::Series& CustomMetric::series_for(const std::vector<std::string>& labels) {
  if (const auto found = series_.find(labels); found != series_.end()) return found->second;
  std::vector<std::string> repaired(labels.size());
  std::ranges::transform(labels, repaired.begin(), repair_utf8);
  const bool is_other =
      std::ranges::all_of(repaired, [](const std::string& label) { return label == kOtherName; });
  if (is_other || (series_.size() >= most_series_ && !series_.contains(repaired))) return other_;
  return series_[repaired];
}

void CustomMetric::add(const std::vector<std::string>& labels, double value, double weight) {
  Series& series = series_for(labels);
  series.value += weight * value;
  series.variance += weight * (weight - 1) * value * value;
  ++series.samples;
  series.used = true;
}

void CustomMetric::settle(double now_seconds, double expired_before_seconds) {
  for (auto& [labels, series] : series_) {
    if (std::exchange(series.used, false)) series.last_used_seconds = now_seconds;
    series.expired = series.last_used_seconds < expired_before_seconds;
  }
  if (series_.size() < most_series_) return;
  std::erase_if(series_, [this](const auto& item) {
    const Series& series = item.second;
    if (!series.expired) return false;
    forgotten_.value += series.value;
    forgotten_.variance += series.variance;
    forgotten_.samples += series.samples;
    return true;
  });
}

CustomMetricSnapshot CustomMetric::snapshot(bool with_expired) const {
  CustomMetricSnapshot snapshot{name_, label_names_, {}};
  for (const auto& [labels, series] : series_) {
    if (series.expired && !with_expired) continue;
    snapshot.series.push_back({labels, series.value, std::sqrt(series.variance), series.samples});
  }
  // A metric without labels has only this series, and reads 0 from the start.
  const Series more = with_expired ? forgotten_ : Series();
  if (other_.samples + more.samples > 0 || label_names_.empty()) {
    snapshot.series.push_back(
        {std::vector(label_names_.size(), std::string(kOtherName)), other_.value + more.value,
         std::sqrt(other_.variance + more.variance), other_.samples + more.samples});
  }
  return snapshot;
}

}  // namespace spillway
