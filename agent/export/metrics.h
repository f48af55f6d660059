#pragma once

#include <prometheus/metric_family.h>

#include <string>
#include <vector>

#include "agent/analyzer/snapshot.h"

namespace spillway {

inline constexpr const char* kMetricsContentType = "text/plain; version=0.0.4; charset=utf-8";

// The families of docs/metrics.md, without the series that were never used.
std::vector<prometheus::MetricFamily> collect_metrics(const Snapshot& snapshot);

// The same in Prometheus's text format.
std::string render_metrics(const Snapshot& snapshot);

}  // namespace spillway
