#pragma once

#include <prometheus/metric_family.h>

#include <vector>

#include "agent/analyzer/snapshot.h"

namespace spillway {

inline constexpr const char* kMetricsContentType = "text/plain; version=0.0.4; charset=utf-8";

// The families of docs/metrics.md, without those of programs and containers that were never used.
std::vector<prometheus::MetricFamily> collect_metrics(const Snapshot& snapshot);

}  // namespace spillway
