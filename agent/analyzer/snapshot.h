#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "agent/analyzer/container_info.h"
#include "filter/totals.h"

namespace spillway {

inline constexpr std::string_view kOtherName = "(other)";
inline constexpr std::string_view kUnknownName = "(unknown)";

// A share of a program's total, estimated from the kept calls.
struct Estimate {
  double bytes = 0;
  double operations = 0;
  double standard_error = 0;  // of `bytes`
  std::uint64_t samples = 0;  // the kept calls behind it
};

struct FileDetail {
  std::string path;  // or kOtherName, or kUnknownName
  Direction direction = Direction::kRead;
  Estimate estimate;
};

struct ConnectionDetail {
  std::string role;            // "client" or "server"; empty for kOtherName and kUnknownName
  std::string server_address;  // or kOtherName, or kUnknownName
  std::uint16_t server_port = 0;
  Direction direction = Direction::kRead;
  Estimate estimate;
};

// What a group of processes has now.
struct Resources {
  std::uint64_t resident_bytes = 0;
  std::uint64_t processes = 0;
  std::uint64_t threads = 0;

  Resources& operator+=(const Resources& more) {
    resident_bytes += more.resident_bytes;
    processes += more.processes;
    threads += more.threads;
    return *this;
  }
};

struct ContainerSnapshot {
  ContainerInfo info;
  Totals totals;  // outlives its programs
  Resources resources;
};

struct ProgramSnapshot {
  std::string program;
  std::string container_id;
  // Further labels, empty where unknown.
  std::string workload;  // the pod's owner, or on the host the systemd unit
  std::string kubernetes_namespace;
  std::string pod;
  std::string container;

  Resources resources;
  Totals totals;
  double drop_probability = 0;  // the share of its recent calls that was shed
  bool has_durations = true;    // false when there is no room for its histograms
  std::vector<FileDetail> files;
  std::vector<ConnectionDetail> connections;
};

// One of the operator's own metrics, estimated from the kept calls.
struct CustomMetricSnapshot {
  struct Series {
    std::vector<std::string> label_values;
    double value = 0;
    double standard_error = 0;
    std::uint64_t samples = 0;
  };

  std::string name;
  std::vector<std::string> label_names;
  std::vector<Series> series;
};

// Export requests, by what became of them.
struct OtlpCounts {
  std::uint64_t sent = 0;
  std::uint64_t failed = 0;
  std::uint64_t dropped = 0;
};

// Every protected call is one of the first three, or still on its way to the trail.
struct AuditCounts {
  std::uint64_t recorded = 0;
  std::uint64_t withheld = 0;  // beyond an allowance
  std::uint64_t lost = 0;      // to a full ring or disk
  std::uint64_t blocks = 0;
  std::uint64_t write_failures = 0;
  double calls_per_second = 0;  // the allowance now
  double cpu_seconds = 0;
};

// What found a table full. docs/limits.md says what becomes of each.
struct Overflows {
  std::uint64_t ledger = 0;        // calls
  std::uint64_t containers = 0;    // sightings
  std::uint64_t threads = 0;       // lookups
  std::uint64_t descriptors = 0;   // lookups
  std::uint64_t detail = 0;        // names of files and endpoints
  std::uint64_t http_clients = 0;  // connections
  std::uint64_t grpc_clients = 0;  // connections

  std::array<std::pair<const char*, std::uint64_t>, 7> by_table() const {
    return {{{"ledger", ledger},
             {"containers", containers},
             {"threads", threads},
             {"descriptors", descriptors},
             {"detail", detail},
             {"http_clients", http_clients},
             {"grpc_clients", grpc_clients}}};
  }
};

struct AgentSnapshot {
  std::string version;
  std::string scope;
  std::string hostname;
  unsigned host_cpus = 0;
  std::string cluster;
  std::vector<std::pair<std::string, std::string>> tags;
  std::string shedding;
  std::string policy;
  double set_point_cores = 0;
  double used_cores = 0;  // since the snapshot before
  double target_calls_per_second = 0;
  bool saturated = false;
  double saturated_seconds = 0;
  double cpu_seconds = 0;
  double wall_seconds = 0;
  double probe_cpu_seconds = 0;  // estimated, and spent inside the applications
  std::uint64_t probe_skipped_runs = 0;
  std::uint64_t unparsed_events = 0;
  std::uint64_t resident_memory_bytes = 0;
  bool last_reload_successful = true;
  std::uint64_t policy_fallbacks = 0;
  std::optional<OtlpCounts> otlp;
  std::optional<AuditCounts> audit;
};

// All that the exporters see: a copy, with totals since the agent started. Text in it is valid
// UTF-8 but may hold any character, and no two entries have the same labels.
struct Snapshot {
  AgentSnapshot agent;
  Totals host;  // outlives every program
  Resources host_resources;
  std::vector<ContainerSnapshot> containers;
  std::vector<ProgramSnapshot> programs;
  std::vector<CustomMetricSnapshot> custom_metrics;
  std::uint64_t series_folded = 0;
  Overflows overflows;
};

}  // namespace spillway
