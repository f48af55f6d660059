#include "agent/export/summary.h"

#include <cmath>
#include <cstdint>
#include <nlohmann/json.hpp>

namespace spillway {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kFormat = 1;

std::int64_t whole(double value) { return std::llround(value); }

Json describe(const AgentSnapshot& agent) {
  return {{"version", agent.version},
          {"shedding", agent.shedding},
          {"policy", agent.policy},
          {"set_point_cores", agent.set_point_cores},
          {"cpu_seconds", agent.cpu_seconds},
          {"wall_seconds", agent.wall_seconds},
          {"saturated_seconds", agent.saturated_seconds},
          {"probe_cpu_seconds", agent.probe_cpu_seconds},
          {"resident_memory_bytes", agent.resident_memory_bytes}};
}

Json describe(const CallCounts& calls) {
  return {{"offered", calls.offered()},
          {"kept", calls.kept},
          {"shed", calls.shed},
          {"lost", calls.lost}};
}

Json describe(const AuditCounts& audit) {
  return {{"recorded", audit.recorded},
          {"withheld", audit.withheld},
          {"lost", audit.lost},
          {"blocks", audit.blocks},
          {"write_failures", audit.write_failures},
          {"calls_per_second", audit.calls_per_second},
          {"cpu_seconds", audit.cpu_seconds}};
}

Json describe(const IoTotals& io) {
  Json buckets = Json::array();
  for (const double operations : io.durations) buckets.push_back(whole(operations));
  return {{"bytes", whole(io.bytes)},
          {"operations", whole(io.operations)},
          {"errors", whole(io.errors)},
          {"seconds", io.seconds},
          {"duration_buckets", buckets}};
}

Json describe(const Totals& totals) {
  Json io;
  for (const Kind kind : kKinds) {
    for (const Direction direction : kDirections) {
      io[to_string(kind)][to_string(direction)] = describe(totals.io(kind, direction));
    }
  }
  return {{"calls", describe(totals.calls)},
          {"io", io},
          {"fsync", {{"operations", whole(totals.syncs)}, {"seconds", totals.sync_seconds}}},
          {"opens", {{"operations", whole(totals.opens)}, {"errors", whole(totals.open_errors)}}},
          {"accepted_connections", whole(totals.accepted_connections)},
          {"initiated_connections", whole(totals.initiated_connections)},
          {"cpu_seconds", totals.cpu_seconds}};
}

Json describe(Direction direction, const Estimate& estimate) {
  return {{"direction", to_string(direction)},
          {"bytes", whole(estimate.bytes)},
          {"standard_error", estimate.standard_error},
          {"operations", whole(estimate.operations)},
          {"samples", estimate.samples}};
}

// Every per-program entry starts with these.
Json identify(const ProgramSnapshot& program) {
  return {{"program", program.program}, {"container_id", program.container_id}};
}

Json joined(Json first, const Json& second) {
  first.update(second);
  return first;
}

Json describe(const ContainerSnapshot& container) {
  const ContainerInfo& info = container.info;
  return joined({{"container_id", info.id},
                 {"runtime", info.runtime},
                 {"name", info.name},
                 {"image", info.image},
                 {"pod", info.pod},
                 {"pod_uid", info.pod_uid},
                 {"namespace", info.kubernetes_namespace},
                 {"workload", info.workload}},
                describe(container.totals));
}

Json describe(const CustomMetricSnapshot& metric) {
  Json entries = Json::array();
  for (const CustomMetricSnapshot::Series& series : metric.series) {
    Json labels = Json::object();
    for (std::size_t i = 0; i < metric.label_names.size(); ++i) {
      labels[metric.label_names[i]] = series.label_values[i];
    }
    entries.push_back({{"labels", std::move(labels)},
                       {"value", series.value},
                       {"standard_error", series.standard_error},
                       {"samples", series.samples}});
  }
  return entries;
}

}  // namespace

std::string render_summary(const Snapshot& snapshot) {
  Json programs = Json::array();
  Json files = Json::array();
  Json connections = Json::array();
  for (const ProgramSnapshot& program : snapshot.programs) {
    const Json owner = identify(program);
    programs.push_back(joined(owner, describe(program.totals)));
    for (const FileDetail& file : program.files) {
      Json entry = owner;
      entry["path"] = file.path;
      files.push_back(joined(entry, describe(file.direction, file.estimate)));
    }
    for (const ConnectionDetail& connection : program.connections) {
      Json entry = owner;
      entry["role"] = connection.role;
      entry["server_address"] = connection.server_address;
      entry["server_port"] = connection.server_port;
      connections.push_back(joined(entry, describe(connection.direction, connection.estimate)));
    }
  }

  Json summary;
  summary["format"] = kFormat;
  summary["agent"] = describe(snapshot.agent);
  summary["calls"] = describe(snapshot.host.calls);
  if (snapshot.agent.audit) summary["audit"] = describe(*snapshot.agent.audit);
  summary["duration_bounds_seconds"] = kDurationBoundsSeconds;
  summary["series_folded"] = snapshot.series_folded;
  for (const auto& [table, count] : snapshot.overflows.by_table()) {
    summary["overflows"][table] = count;
  }
  summary["host"] = describe(snapshot.host);
  summary["containers"] = Json::array();
  for (const ContainerSnapshot& container : snapshot.containers) {
    summary["containers"].push_back(describe(container));
  }
  summary["programs"] = std::move(programs);
  summary["files"] = std::move(files);
  summary["connections"] = std::move(connections);
  for (const CustomMetricSnapshot& metric : snapshot.custom_metrics) {
    summary["custom_metrics"][metric.name] = describe(metric);
  }
  // ASCII only, so that a hostile name cannot steer the terminal that shows `--summary -`.
  return summary.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + '\n';
}

}  // namespace spillway
