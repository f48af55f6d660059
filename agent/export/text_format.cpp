#include "agent/export/text_format.h"

#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <stdexcept>
#include <string_view>

namespace spillway {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricFamily;
using prometheus::MetricType;

constexpr int kDigits = 16;  // enough for every integer that a double holds exactly

template <typename... Parts>
void append(std::string& out, const Parts&... parts) {
  ((out += parts), ...);
}

class Number {
 public:
  explicit Number(double value) {
    char* const first = digits_.data();
    char* const last = first + digits_.size();
    if (std::isnan(value)) {
      text_ = "Nan";
    } else if (std::isinf(value)) {
      text_ = value > 0 ? "+Inf" : "-Inf";
    } else if (std::abs(value) < 1e16 && value == std::trunc(value)) {
      text_ = {first, std::to_chars(first, last, static_cast<std::int64_t>(value)).ptr};
    } else {
      text_ = {first, std::to_chars(first, last, value, std::chars_format::general, kDigits).ptr};
    }
  }
  Number(const Number&) = delete;
  Number& operator=(const Number&) = delete;

  std::string_view text() const { return text_; }

 private:
  std::array<char, 32> digits_{};
  std::string_view text_;
};

// Writes name="value",name="value".
void append_labels(std::string& out, const ClientMetric& metric) {
  for (const ClientMetric::Label& label : metric.label) {
    if (&label != &metric.label.front()) out += ',';
    append(out, label.name, "=\"");
    for (const char c : label.value) {
      if (c == '\\' || c == '"' || c == '\n') out += '\\';
      out += c == '\n' ? 'n' : c;
    }
    out += '"';
  }
}

void append_sample(std::string& out, std::string_view name, std::string_view suffix,
                   std::string_view labels, double value) {
  append(out, name, suffix);
  if (!labels.empty()) append(out, '{', labels, '}');
  append(out, ' ', Number(value).text(), '\n');
}

void append_histogram(std::string& out, std::string_view name, std::string_view labels,
                      const ClientMetric::Histogram& histogram) {
  append_sample(out, name, "_count", labels, static_cast<double>(histogram.sample_count));
  append_sample(out, name, "_sum", labels, histogram.sample_sum);
  for (const ClientMetric::Bucket& bucket : histogram.bucket) {
    append(out, name, "_bucket{", labels, labels.empty() ? "le=\"" : ",le=\"",
           Number(bucket.upper_bound).text(), "\"} ",
           Number(static_cast<double>(bucket.cumulative_count)).text(), '\n');
  }
}

std::string_view type_name(const MetricFamily& family) {
  if (family.type == MetricType::Counter) return "counter";
  if (family.type == MetricType::Gauge) return "gauge";
  if (family.type == MetricType::Histogram) return "histogram";
  throw std::invalid_argument(family.name + " is not a counter, gauge or histogram");
}

}  // namespace

std::string to_text_format(const std::vector<MetricFamily>& families) {
  std::string out;
  std::string labels;
  for (const MetricFamily& family : families) {
    append(out, "# HELP ", family.name, ' ', family.help, '\n');
    append(out, "# TYPE ", family.name, ' ', type_name(family), '\n');
    for (const ClientMetric& metric : family.metric) {
      labels.clear();
      append_labels(labels, metric);
      if (family.type == MetricType::Histogram) {
        append_histogram(out, family.name, labels, metric.histogram);
      } else {
        const bool is_counter = family.type == MetricType::Counter;
        append_sample(out, family.name, "", labels,
                      is_counter ? metric.counter.value : metric.gauge.value);
      }
    }
  }
  return out;
}

}  // namespace spillway
