#pragma once

#include <memory>
#include <string>
#include <vector>

#include "agent/analyzer/analyzer.h"
#include "agent/sinsp/filters.h"
#include "agent/sinsp/kept_event.h"

class sinsp_evt;

namespace spillway {

// Runs operators' filters on the exit event of each kept call, for custom metrics and for streams.
class CallWatcher {
 public:
  explicit CallWatcher(FilterCompiler& compiler) : compiler_(compiler) {}

  // Both throw SettingsError.
  void add_metrics(const std::vector<CustomMetricSettings>& metrics, Analyzer& analyzer);
  void add_stream(const std::string& filter, std::weak_ptr<EventSink> sink);

  bool is_watching() const { return !metrics_.empty() || !streams_.empty(); }

  void observe(sinsp_evt& exit, const ProgramKey& program, double weight);

  // Hands each stream what it has gathered, and ends those whose sink is gone. Call once a tick.
  void flush();

 private:
  struct Metric {
    std::shared_ptr<sinsp_filter> filter;
    std::vector<Field> labels;
    std::optional<Field> sum;
    CustomMetric* counter = nullptr;
    std::vector<std::string> values;  // reused
  };

  struct Stream {
    std::shared_ptr<sinsp_filter> filter;  // null matches all
    std::weak_ptr<EventSink> sink;
    std::size_t room = 0;
    std::vector<KeptEvent> events;
    std::uint64_t missed = 0;
  };

  KeptEvent describe(sinsp_evt& exit, const ProgramKey& program, double weight);

  FilterCompiler& compiler_;
  std::vector<Metric> metrics_;
  std::vector<Stream> streams_;
  std::vector<Field> event_fields_;
};

}  // namespace spillway
