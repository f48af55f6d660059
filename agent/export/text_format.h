#pragma once

#include <prometheus/metric_family.h>

#include <string>
#include <vector>

namespace spillway {

// Counters, gauges and histograms in Prometheus's text format. The output is byte for byte that of
// prometheus::TextSerializer, whose iostreams cost about three times the CPU; a scrape is paid for
// in shed calls.
std::string to_text_format(const std::vector<prometheus::MetricFamily>& families);

}  // namespace spillway
