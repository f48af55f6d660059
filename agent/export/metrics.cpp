#include "agent/export/metrics.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstddef>
#include <deque>
#include <initializer_list>
#include <limits>
#include <map>
#include <string_view>
#include <utility>

#include "agent/system/text.h"

namespace spillway {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricFamily;
using prometheus::MetricType;

using Label = std::pair<std::string_view, std::string_view>;
using Labels = std::vector<Label>;

Labels with(Labels labels, std::initializer_list<Label> more) {
  labels.insert(labels.end(), more);
  return labels;
}

// These labels are left out where they are not known.
Labels with_known(Labels labels, std::initializer_list<Label> more) {
  std::ranges::copy_if(more, std::back_inserter(labels),
                       [](const Label& label) { return !label.second.empty(); });
  return labels;
}

// Every per-program series starts with these.
Labels labels_of(const ProgramSnapshot& program) {
  return with_known({{"program", program.program}, {"container_id", program.container_id}},
                    {{"workload", program.workload},
                     {"namespace", program.kubernetes_namespace},
                     {"pod", program.pod},
                     {"container", program.container}});
}

Labels labels_of(const ContainerInfo& container) {
  return with_known({{"container_id", container.id}},
                    {{"workload", container.workload},
                     {"namespace", container.kubernetes_namespace},
                     {"pod", container.pod},
                     {"container", container.name}});
}

// Gathers series into families. A family exists from its first series on, so an unused one is left
// out, and each is declared in the one place that fills it. Names must outlive the collection.
class Collection {
 public:
  void counter(std::string_view name, std::string_view help, const Labels& labels, double value) {
    add(name, help, MetricType::Counter, labels).counter.value = value;
  }

  // For things that come whole. Rounding an estimate that never falls gives one that never falls.
  void count(std::string_view name, std::string_view help, const Labels& labels, double value) {
    counter(name, help, labels, std::round(value));
  }

  void gauge(std::string_view name, std::string_view help, const Labels& labels, double value) {
    add(name, help, MetricType::Gauge, labels).gauge.value = value;
  }

  void durations(std::string_view name, std::string_view help, const Labels& labels,
                 const IoTotals& io) {
    ClientMetric::Histogram& histogram = add(name, help, MetricType::Histogram, labels).histogram;
    histogram.bucket.reserve(kDurationBuckets);
    double cumulative = 0;
    for (std::size_t i = 0; i < kDurationBuckets; ++i) {
      cumulative += io.durations[i];
      const double bound = i < kDurationBoundsSeconds.size()
                               ? kDurationBoundsSeconds[i]
                               : std::numeric_limits<double>::infinity();
      histogram.bucket.push_back({static_cast<std::uint64_t>(std::round(cumulative)), bound});
    }
    histogram.sample_count = histogram.bucket.back().cumulative_count;
    histogram.sample_sum = io.seconds;
    series_ += kDurationBuckets + 1;  // the buckets and the sum; add() has counted the count
  }

  // Keeps a name that is made up on the spot for as long as the collection needs it.
  std::string_view intern(std::string name) { return names_.emplace_back(std::move(name)); }

  std::size_t series() const { return series_; }

  std::vector<MetricFamily> sorted_families() && {
    std::vector<MetricFamily> sorted;
    sorted.reserve(families_.size());
    for (auto& entry : families_) sorted.push_back(std::move(entry.second));
    return sorted;
  }

 private:
  ClientMetric& add(std::string_view name, std::string_view help, MetricType type,
                    const Labels& labels) {
    const auto [entry, is_new] = families_.try_emplace(name);
    if (is_new) entry->second = {std::string(name), std::string(help), type, {}};
    ClientMetric& metric = entry->second.metric.emplace_back();
    metric.label.reserve(labels.size());
    for (const auto& [key, value] : labels) {
      metric.label.push_back({std::string(key), std::string(value)});
    }
    ++series_;
    return metric;
  }

  std::deque<std::string> names_;
  std::map<std::string_view, MetricFamily> families_;
  std::size_t series_ = 0;
};

// The host's series are few and never warm up, so they read 0 from the start. Otherwise increase()
// would miss all that came before the first scrape to show one.
enum class Unused : std::uint8_t { kLeftOut, kZero };

template <typename Visit>
void for_each_channel(const Totals& totals, const Labels& owner, Unused unused, Visit visit) {
  for (const Kind kind : kKinds) {
    for (const Direction direction : kDirections) {
      const IoTotals& io = totals.io(kind, direction);
      if (unused == Unused::kLeftOut && io.operations == 0 && io.bytes == 0) continue;
      visit(with(owner, {{"kind", to_string(kind)}, {"direction", to_string(direction)}}), io);
    }
  }
}

// All three outcomes appear together, so that increase() sees the first call shed or lost.
void add_calls(Collection& out, std::string_view name, std::string_view help, const Labels& owner,
               const CallCounts& calls) {
  out.counter(name, help, with(owner, {{"outcome", "kept"}}), static_cast<double>(calls.kept));
  out.counter(name, help, with(owner, {{"outcome", "shed"}}), static_cast<double>(calls.shed));
  out.counter(name, help, with(owner, {{"outcome", "lost"}}), static_cast<double>(calls.lost));
}

void add_file(Collection& out, const Labels& owner, const FileDetail& file) {
  const Labels labels =
      with(owner, {{"path", file.path}, {"direction", to_string(file.direction)}});
  const Estimate& estimate = file.estimate;
  out.count("spillway_file_bytes_total", "Estimated bytes read from or written to a file.", labels,
            estimate.bytes);
  out.count("spillway_file_operations_total", "Estimated reads or writes of a file.", labels,
            estimate.operations);
  out.counter("spillway_file_samples_total", "Kept calls behind a file's estimates.", labels,
              static_cast<double>(estimate.samples));
  out.gauge("spillway_file_bytes_standard_error", "Standard error of spillway_file_bytes_total.",
            labels, estimate.standard_error);
}

void add_connection(Collection& out, const Labels& owner, const ConnectionDetail& connection) {
  const std::string port =
      connection.server_port == 0 ? "" : std::to_string(connection.server_port);
  const Labels labels = with(owner, {{"role", connection.role},
                                     {"server_address", connection.server_address},
                                     {"server_port", port},
                                     {"direction", to_string(connection.direction)}});
  const Estimate& estimate = connection.estimate;
  out.count("spillway_connection_bytes_total", "Estimated bytes on the connections to a server.",
            labels, estimate.bytes);
  out.counter("spillway_connection_samples_total", "Kept calls behind a connection's estimate.",
              labels, static_cast<double>(estimate.samples));
  out.gauge("spillway_connection_bytes_standard_error",
            "Standard error of spillway_connection_bytes_total.", labels, estimate.standard_error);
}

// The families that programs, containers and the host all have.
struct UsageNames {
  UsageNames(Collection& out, const std::string& level) {
    const auto name = [&](const char* rest) { return out.intern("spillway_" + level + rest); };
    cpu = name("_cpu_seconds_total");
    memory = name("_resident_memory_bytes");
    processes = name("_processes");
    threads = name("_threads");
    opens = name("_opens_total");
    open_errors = name("_open_errors_total");
    connections = name("_connections_total");
  }

  std::string_view cpu, memory, processes, threads, opens, open_errors, connections;
};

void add_usage(Collection& out, const UsageNames& names, const Labels& owner, const Totals& totals,
               const Resources& resources, Unused unused = Unused::kLeftOut) {
  const bool all = unused == Unused::kZero;
  if (all || totals.cpu_seconds > 0 || resources.threads > 0) {
    out.counter(names.cpu, "User and system CPU time.", owner, totals.cpu_seconds);
    out.gauge(names.memory, "Resident memory, summed over processes.", owner,
              static_cast<double>(resources.resident_bytes));
    out.gauge(names.processes, "Processes now.", owner, static_cast<double>(resources.processes));
    out.gauge(names.threads, "Threads now.", owner, static_cast<double>(resources.threads));
  }
  if (all || totals.opens > 0) {
    out.count(names.opens, "Opens of files, failed ones included.", owner, totals.opens);
    out.count(names.open_errors, "Opens of files that failed.", owner, totals.open_errors);
  }
  if (all || totals.accepted_connections + totals.initiated_connections > 0) {
    constexpr std::string_view kHelp = "Connections begun as a client or accepted as a server.";
    out.count(names.connections, kHelp, with(owner, {{"role", "client"}}),
              totals.initiated_connections);
    out.count(names.connections, kHelp, with(owner, {{"role", "server"}}),
              totals.accepted_connections);
  }
}

void add_container(Collection& out, const UsageNames& names, const ContainerSnapshot& container) {
  const ContainerInfo& info = container.info;
  const Labels owner = labels_of(info);
  out.gauge("spillway_container_info", "What is known of a container.",
            with_known(owner, {{"runtime", info.runtime},
                               {"name", info.name},
                               {"image", info.image},
                               {"pod_uid", info.pod_uid}}),
            1);
  add_usage(out, names, owner, container.totals, container.resources);
  const Totals& totals = container.totals;
  for_each_channel(totals, owner, Unused::kLeftOut, [&](const Labels& labels, const IoTotals& io) {
    out.count("spillway_container_io_bytes_total", "Bytes read or written in a container.", labels,
              io.bytes);
  });
}

void add_host_info(Collection& out, const AgentSnapshot& agent) {
  // Keys that differ only in characters that a label cannot have share one label.
  std::map<std::string, std::string> tags;
  for (auto [key, value] : agent.tags) {
    std::ranges::replace_if(
        key, [](unsigned char c) { return c > 127 || !std::isalnum(c); }, '_');
    std::string& joined = tags["tag_" + key];
    joined += (joined.empty() ? "" : ",") + repair_utf8(value);
  }
  const std::string cluster = repair_utf8(agent.cluster);
  Labels labels = with_known({{"hostname", agent.hostname}}, {{"cluster", cluster}});
  labels.insert(labels.end(), tags.begin(), tags.end());
  out.gauge("spillway_host_info", "The host's name, cluster and tags.", labels, 1);
  out.gauge("spillway_host_cpus", "CPUs that are online.", {}, agent.host_cpus);
}

void add_program(Collection& out, const UsageNames& names, const ProgramSnapshot& program) {
  const Labels owner = labels_of(program);
  const Totals& totals = program.totals;
  for_each_channel(totals, owner, Unused::kLeftOut, [&](const Labels& labels, const IoTotals& io) {
    out.count("spillway_io_bytes_total", "Bytes read or written.", labels, io.bytes);
    out.count("spillway_io_operations_total", "Reads or writes, failed ones included.", labels,
              io.operations);
    out.count("spillway_io_errors_total", "Reads or writes that failed.", labels, io.errors);
    out.counter("spillway_io_seconds_total", "Wall time spent in reads or writes.", labels,
                io.seconds);
    if (!program.has_durations) return;
    out.durations("spillway_io_duration_seconds", "Wall time of one read or write.", labels, io);
  });
  add_usage(out, names, owner, totals, program.resources);
  if (totals.syncs > 0) {
    out.count("spillway_fsync_total", "Calls to fsync and fdatasync.", owner, totals.syncs);
    out.counter("spillway_fsync_seconds_total", "Wall time spent in fsync and fdatasync.", owner,
                totals.sync_seconds);
  }
  if (totals.calls.offered() > 0) {
    add_calls(out, "spillway_calls_total", "Monitored syscalls, by what became of them.", owner,
              totals.calls);
    out.gauge("spillway_drop_probability", "Share of the program's recent calls that was shed.",
              owner, program.drop_probability);
  }
  for (const FileDetail& file : program.files) add_file(out, owner, file);
  for (const ConnectionDetail& peer : program.connections) add_connection(out, owner, peer);
}

void add_custom(Collection& out, const CustomMetricSnapshot& metric) {
  const std::string stem = "spillway_custom_" + metric.name;
  const std::string_view total = out.intern(stem + "_total");
  const std::string_view samples = out.intern(stem + "_samples_total");
  const std::string_view error = out.intern(stem + "_standard_error");
  for (const CustomMetricSnapshot::Series& series : metric.series) {
    Labels labels;
    for (std::size_t i = 0; i < metric.label_names.size(); ++i) {
      labels.emplace_back(metric.label_names[i], series.label_values[i]);
    }
    out.count(total, "A custom metric, estimated from the kept calls.", labels, series.value);
    out.counter(samples, "Kept calls behind a custom metric.", labels,
                static_cast<double>(series.samples));
    out.gauge(error, "Standard error of a custom metric.", labels, series.standard_error);
  }
}

void add_host(Collection& out, const Totals& host) {
  for_each_channel(host, {}, Unused::kZero, [&](const Labels& labels, const IoTotals& io) {
    out.count("spillway_host_io_bytes_total", "Bytes read or written by everything in scope.",
              labels, io.bytes);
    out.count("spillway_host_io_errors_total", "Reads or writes in scope that failed.", labels,
              io.errors);
  });
  add_calls(out, "spillway_host_calls_total",
            "Monitored syscalls of everything in scope, by what became of them.", {}, host.calls);
}

void add_audit(Collection& out, const AuditCounts& audit) {
  for (const auto& [outcome, calls] : {std::pair("recorded", audit.recorded),
                                       {"withheld", audit.withheld},
                                       {"lost", audit.lost}}) {
    out.counter("spillway_audit_calls_total", "Protected calls, by what became of them.",
                {{"outcome", outcome}}, static_cast<double>(calls));
  }
  out.counter("spillway_audit_blocks_total", "Blocks sealed into the audit trail.", {},
              static_cast<double>(audit.blocks));
  out.counter("spillway_audit_write_failures_total", "Failed writes to the audit trail.", {},
              static_cast<double>(audit.write_failures));
  out.gauge("spillway_audit_allowance_calls_per_second",
            "Protected calls that each process may have recorded.", {}, audit.calls_per_second);
  out.counter("spillway_audit_cpu_seconds_total", "The agent's CPU time spent on the audit trail.",
              {}, audit.cpu_seconds);
}

void add_agent(Collection& out, const AgentSnapshot& agent) {
  out.gauge("spillway_set_point_cores", "CPU that the agent may use.", {}, agent.set_point_cores);
  out.gauge("spillway_target_calls_per_second", "Calls that the set-point allows to be kept.", {},
            agent.target_calls_per_second);
  out.gauge("spillway_saturated", "1 while shedding all that can be shed exceeds the set-point.",
            {}, agent.saturated ? 1 : 0);
  out.counter("spillway_saturated_seconds_total", "Time spent saturated.", {},
              agent.saturated_seconds);
  out.counter("process_cpu_seconds_total", "User and system CPU time of the agent.", {},
              agent.cpu_seconds);
  out.gauge("process_resident_memory_bytes", "Resident memory of the agent.", {},
            static_cast<double>(agent.resident_memory_bytes));
  out.counter("spillway_probe_cpu_seconds_total",
              "Estimated CPU time that the probe cost inside applications.", {},
              agent.probe_cpu_seconds);
  out.counter("spillway_probe_skipped_total", "Times that the kernel did not run the gate.", {},
              static_cast<double>(agent.probe_skipped_runs));
  out.counter("spillway_events_unparsed_total", "Events that libsinsp could not parse.", {},
              static_cast<double>(agent.unparsed_events));
  out.counter("spillway_policy_fallbacks_total", "Times that a plugin gave way to the fair policy.",
              {}, static_cast<double>(agent.policy_fallbacks));
  if (agent.otlp) {
    for (const auto& [outcome, requests] : {std::pair("sent", agent.otlp->sent),
                                            {"failed", agent.otlp->failed},
                                            {"dropped", agent.otlp->dropped}}) {
      out.counter("spillway_otlp_requests_total", "OTLP exports, by what became of them.",
                  {{"outcome", outcome}}, static_cast<double>(requests));
    }
  }
  if (agent.audit) add_audit(out, *agent.audit);
  out.gauge("spillway_build_info", "The agent's version.", {{"version", agent.version}}, 1);
  out.gauge("spillway_config_info", "The shedding mode and policy in force.",
            {{"shedding", agent.shedding}, {"policy", repair_utf8(agent.policy)}}, 1);
  out.gauge("spillway_config_last_reload_successful", "0 if the last reload was refused.", {},
            agent.last_reload_successful ? 1 : 0);
}

}  // namespace

std::vector<MetricFamily> collect_metrics(const Snapshot& snapshot) {
  Collection out;
  const UsageNames of_programs(out, "program");
  for (const ProgramSnapshot& program : snapshot.programs) add_program(out, of_programs, program);
  const UsageNames of_containers(out, "container");
  for (const ContainerSnapshot& container : snapshot.containers) {
    add_container(out, of_containers, container);
  }
  for (const CustomMetricSnapshot& metric : snapshot.custom_metrics) add_custom(out, metric);
  out.gauge("spillway_series", "Series of programs, containers and custom metrics.", {},
            static_cast<double>(out.series()));
  out.counter("spillway_series_folded_total", "Series folded into (other) to bound their number.",
              {}, static_cast<double>(snapshot.series_folded));
  for (const auto& [table, count] : snapshot.overflows.by_table()) {
    out.counter("spillway_overflows_total", "What found one of the agent's tables full.",
                {{"table", table}}, static_cast<double>(count));
  }
  add_host(out, snapshot.host);
  add_usage(out, UsageNames(out, "host"), {}, snapshot.host, snapshot.host_resources,
            Unused::kZero);
  add_host_info(out, snapshot.agent);
  add_agent(out, snapshot.agent);
  return std::move(out).sorted_families();
}

}  // namespace spillway
