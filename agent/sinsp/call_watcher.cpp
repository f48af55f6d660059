#include "agent/sinsp/call_watcher.h"

#include <libsinsp/sinsp.h>

#include <utility>

#include "agent/system/text.h"

namespace spillway {
namespace {

constexpr std::size_t kLongestLabelBytes = 256;

enum EventField : std::uint8_t { kSyscall, kTarget };

}  // namespace

void CallWatcher::add_metrics(const std::vector<CustomMetricSettings>& metrics,
                              Analyzer& analyzer) {
  const std::vector<CustomMetric*> counters = analyzer.add_custom_metrics(metrics);
  for (std::size_t i = 0; i < metrics.size(); ++i) {
    const CustomMetricSettings& settings = metrics[i];
    const std::string& origin = settings.when.origin;
    Metric metric{.filter = compiler_.compile_for_calls(settings.when), .counter = counters[i]};
    for (const CustomMetricSettings::Label& label : settings.labels) {
      metric.labels.push_back(compiler_.compile_field({label.field, origin}));
    }
    if (!settings.sum.empty()) metric.sum = compiler_.compile_number({settings.sum, origin});
    metric.values.resize(metric.labels.size());
    metrics_.push_back(std::move(metric));
  }
}

void CallWatcher::add_stream(const std::string& filter, std::weak_ptr<EventSink> sink) {
  const std::string origin = "the filter";
  if (event_fields_.empty()) {
    event_fields_ = {compiler_.compile_field({"evt.type", origin}),
                     compiler_.compile_field({"fd.name", origin})};
  }
  streams_.push_back(
      {.filter = filter.empty() ? nullptr : compiler_.compile_for_calls({filter, origin}),
       .sink = std::move(sink)});
  flush();
}

void CallWatcher::observe(sinsp_evt& exit, const ProgramKey& program, double weight) {
  for (Metric& metric : metrics_) {
    if (!FilterCompiler::matches(*metric.filter, exit)) continue;
    for (std::size_t i = 0; i < metric.labels.size(); ++i) {
      metric.values[i] = metric.labels[i].text(exit).substr(0, kLongestLabelBytes);
    }
    // A counter cannot fall, so a negative value, such as an error's, adds nothing.
    const double value = metric.sum ? std::max(metric.sum->number(exit), 0.0) : 1;
    metric.counter->add(metric.values, value, weight);
  }
  for (Stream& stream : streams_) {
    if (stream.filter && !FilterCompiler::matches(*stream.filter, exit)) continue;
    if (stream.events.size() < stream.room) {
      stream.events.push_back(describe(exit, program, weight));
    } else {
      ++stream.missed;
    }
  }
}

KeptEvent CallWatcher::describe(sinsp_evt& exit, const ProgramKey& program, double weight) {
  const sinsp_threadinfo& thread = *exit.get_tinfo();
  return {.time_ns = exit.get_ts(),
          .syscall = std::string(event_fields_[kSyscall].text(exit)),
          .program = program.name,
          .container_id = program.container_id,
          .pid = thread.m_pid,
          .tid = thread.m_tid,
          .target = repair_utf8(event_fields_[kTarget].text(exit)),
          .result = exit.has_return_value() ? exit.get_syscall_return_value() : 0,
          .seconds = static_cast<double>(thread.m_latency) * 1e-9,
          .weight = weight};
}

void CallWatcher::flush() {
  std::erase_if(streams_, [](Stream& stream) {
    const std::shared_ptr<EventSink> sink = stream.sink.lock();
    if (!sink) return true;
    if (!stream.events.empty() || stream.missed > 0) {
      sink->deliver(std::exchange(stream.events, {}), std::exchange(stream.missed, 0));
    }
    stream.room = sink->room();
    return false;
  });
}

}  // namespace spillway
