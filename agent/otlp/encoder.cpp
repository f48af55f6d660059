#include "agent/otlp/encoder.h"

#include <google/protobuf/arena.h>

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

#include "opentelemetry/proto/collector/metrics/v1/metrics_service.pb.h"

namespace spillway {
namespace {

namespace otel = opentelemetry::proto::metrics::v1;
using opentelemetry::proto::collector::metrics::v1::ExportMetricsServiceRequest;
using prometheus::ClientMetric;
using prometheus::MetricFamily;
using prometheus::MetricType;

// More than the tags and lengths that wrap any one message.
constexpr std::size_t kFramingBytes = 16;

std::uint64_t nanoseconds_of(OtlpEncoder::Time time) {
  return std::chrono::nanoseconds(time.time_since_epoch()).count();
}

// Prometheus names end in their unit; OTLP wants it in UCUM notation.
const char* unit_of(std::string_view name) {
  for (const std::string_view suffix : {"_total", "_standard_error"}) {
    if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
  }
  if (name.ends_with("_bytes")) return "By";
  if (name.ends_with("_seconds")) return "s";
  if (name.ends_with("_per_second")) return "1/s";
  if (name.ends_with("_cores")) return "{cpu}";
  return "";
}

std::size_t hash_of(const MetricFamily& family, const ClientMetric& series) {
  constexpr std::size_t kOddMultiplier = 0x9e3779b97f4a7c15;
  const std::hash<std::string> hash;
  std::size_t combined = hash(family.name);
  for (const auto& label : series.label) combined = combined * kOddMultiplier + hash(label.value);
  return combined;
}

// To Prometheus an empty label is an absent one, so it is left out.
template <typename Message>
void add_attribute(Message& message, const std::string& key, const std::string& value) {
  if (value.empty()) return;
  auto& attribute = *message.add_attributes();
  attribute.set_key(key);
  attribute.mutable_value()->set_string_value(value);
}

// Prometheus's buckets are cumulative and may end at infinity. OTLP's are disjoint, and the last
// has no bound.
void fill_histogram(otel::HistogramDataPoint& point, const ClientMetric::Histogram& histogram) {
  point.set_count(histogram.sample_count);
  point.set_sum(histogram.sample_sum);
  std::uint64_t below = 0;
  for (const ClientMetric::Bucket& bucket : histogram.bucket) {
    if (std::isinf(bucket.upper_bound)) break;
    point.add_explicit_bounds(bucket.upper_bound);
    point.add_bucket_counts(bucket.cumulative_count - below);
    below = bucket.cumulative_count;
  }
  point.add_bucket_counts(histogram.sample_count - below);
}

// Takes points family by family, and starts a new request whenever one is full.
class RequestWriter {
 public:
  RequestWriter(std::string host_name, std::string version, std::uint64_t now_nanoseconds)
      : host_name_(std::move(host_name)),
        version_(std::move(version)),
        now_nanoseconds_(now_nanoseconds) {}

  void add_gauge(const MetricFamily& family, const ClientMetric& series) {
    auto& point = *metric_for(family).mutable_gauge()->add_data_points();
    point.set_as_double(series.gauge.value);
    complete(point, series);
  }

  void add_counter(const MetricFamily& family, const ClientMetric& series, std::uint64_t start) {
    otel::Sum& sum = *metric_for(family).mutable_sum();
    sum.set_aggregation_temporality(otel::AGGREGATION_TEMPORALITY_CUMULATIVE);
    sum.set_is_monotonic(true);
    auto& point = *sum.add_data_points();
    point.set_start_time_unix_nano(start);
    point.set_as_double(series.counter.value);
    complete(point, series);
  }

  void add_histogram(const MetricFamily& family, const ClientMetric& series, std::uint64_t start) {
    otel::Histogram& histogram = *metric_for(family).mutable_histogram();
    histogram.set_aggregation_temporality(otel::AGGREGATION_TEMPORALITY_CUMULATIVE);
    auto& point = *histogram.add_data_points();
    point.set_start_time_unix_nano(start);
    fill_histogram(point, series.histogram);
    complete(point, series);
  }

  std::vector<std::string> finish() && {
    if (request_ != nullptr) close_request();
    return std::move(requests_);
  }

 private:
  otel::Metric& metric_for(const MetricFamily& family) {
    if (request_ == nullptr) open_request();
    if (family_ != &family) {
      family_ = &family;
      metric_ = scope_->add_metrics();
      metric_->set_name(family.name);
      metric_->set_description(family.help);
      metric_->set_unit(unit_of(family.name));
      bytes_ += metric_->ByteSizeLong() + kFramingBytes;
    }
    return *metric_;
  }

  // A request overshoots the limit by one point at most.
  template <typename Point>
  void complete(Point& point, const ClientMetric& series) {
    point.set_time_unix_nano(now_nanoseconds_);
    for (const auto& label : series.label) add_attribute(point, label.name, label.value);
    bytes_ += point.ByteSizeLong() + kFramingBytes;
    if (bytes_ >= OtlpEncoder::kMaxRequestBytes) close_request();
  }

  void open_request() {
    request_ = google::protobuf::Arena::CreateMessage<ExportMetricsServiceRequest>(&arena_);
    otel::ResourceMetrics& metrics = *request_->add_resource_metrics();
    add_attribute(*metrics.mutable_resource(), "service.name", "spillway");
    add_attribute(*metrics.mutable_resource(), "service.version", version_);
    add_attribute(*metrics.mutable_resource(), "host.name", host_name_);
    scope_ = metrics.add_scope_metrics();
    scope_->mutable_scope()->set_name("spillway");
    scope_->mutable_scope()->set_version(version_);
    bytes_ = request_->ByteSizeLong();
  }

  void close_request() {
    requests_.push_back(request_->SerializeAsString());
    arena_.Reset();
    request_ = nullptr;
    family_ = nullptr;
  }

  const std::string host_name_;
  const std::string version_;
  const std::uint64_t now_nanoseconds_;
  std::vector<std::string> requests_;

  google::protobuf::Arena arena_;
  ExportMetricsServiceRequest* request_ = nullptr;
  otel::ScopeMetrics* scope_ = nullptr;
  const MetricFamily* family_ = nullptr;  // the one that metric_ holds
  otel::Metric* metric_ = nullptr;
  std::size_t bytes_ = 0;
};

}  // namespace

OtlpEncoder::OtlpEncoder(Time start) : now_nanoseconds_(nanoseconds_of(start)) {}

std::vector<std::string> OtlpEncoder::encode(const std::vector<MetricFamily>& families,
                                             const AgentSnapshot& agent, Time now) {
  previous_nanoseconds_ = now_nanoseconds_;
  // No point may end before it starts, even if the clock is set back.
  now_nanoseconds_ = std::max(nanoseconds_of(now), previous_nanoseconds_ + 1);

  RequestWriter writer(agent.hostname, agent.version, now_nanoseconds_);
  for (const MetricFamily& family : families) {
    for (const ClientMetric& series : family.metric) {
      if (family.type == MetricType::Counter) {
        writer.add_counter(family, series, start_of(hash_of(family, series), series.counter.value));
      } else if (family.type == MetricType::Histogram) {
        const auto count = static_cast<double>(series.histogram.sample_count);
        writer.add_histogram(family, series, start_of(hash_of(family, series), count));
      } else {
        writer.add_gauge(family, series);
      }
    }
  }
  std::erase_if(series_, [this](const auto& entry) {
    return entry.second.seen_nanoseconds != now_nanoseconds_;
  });
  return std::move(writer).finish();
}

std::uint64_t OtlpEncoder::start_of(std::size_t series_hash, double total) {
  const auto [entry, is_new] = series_.try_emplace(series_hash);
  Series& series = entry->second;
  if (is_new || total < series.total) series.start_nanoseconds = previous_nanoseconds_;
  series.seen_nanoseconds = now_nanoseconds_;
  series.total = total;
  return series.start_nanoseconds;
}

}  // namespace spillway
