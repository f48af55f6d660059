#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace spillway {

// Wrong usage or settings. The message names the place, the cause and the remedy.
class SettingsError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

enum class SheddingMode : std::uint8_t { kKernel, kUserspace, kTimeslice, kOff };

std::string_view to_string(SheddingMode mode);

// A Falco filter as the operator wrote it. Only libsinsp can check it, so it keeps its origin.
struct FilterText {
  std::string expression;
  std::string origin;  // such as "spillway.yaml:7"
};

struct PriorityRule {
  FilterText when;
  double priority = 1;
};

struct HostPort {
  std::string host;
  std::uint16_t port = 0;

  bool operator==(const HostPort&) const = default;
};

struct MetricsSettings {
  std::size_t max_series = 10000;
  std::chrono::milliseconds retention = std::chrono::minutes(5);
  std::chrono::milliseconds warmup{0};

  bool operator==(const MetricsSettings&) const = default;
};

// Paths of PEM files. Empty is unset.
struct TlsFiles {
  std::string certificate;
  std::string key;
  std::string ca;  // who must have signed the peer's certificate
};

struct GrpcSettings {
  // "unix:PATH", "HOST:PORT" or "off". Unset, it is kDefaultGrpcAddress with --host and else off.
  std::optional<std::string> listen;
  TlsFiles tls;
};

inline constexpr std::string_view kDefaultGrpcAddress = "unix:/run/spillway/spillway.sock";

struct OtlpSettings {
  std::optional<HostPort> endpoint;
  bool insecure = false;  // without TLS
  TlsFiles tls;
  std::vector<std::pair<std::string, std::string>> headers;  // their values are secrets
  std::chrono::milliseconds interval = std::chrono::seconds(10);
  std::chrono::milliseconds timeout = std::chrono::seconds(10);
};

// Becomes spillway_custom_<name>_total.
struct CustomMetricSettings {
  struct Label {
    std::string name;
    std::string field;  // of Falco's
  };

  std::string name;
  FilterText when;
  std::vector<Label> labels;
  std::string sum;  // a numeric field; if empty, calls are counted
  std::size_t max_series = 100;
};

// The runtimes' sockets, under the host root. An unset one is its usual path with --host, and
// otherwise not used. "off" is never used.
struct ContainerSettings {
  std::optional<std::string> docker_socket;
  std::optional<std::string> podman_socket;
  std::optional<std::string> containerd_socket;
  std::optional<std::string> cri_socket;
};

// The sets of calls that the audit trail can protect. The first ten are the default.
inline constexpr auto kAuditCalls = std::to_array<std::string_view>(
    {"exec", "connect", "open_write", "unlink", "rename", "chmod", "setuid", "ptrace", "mount",
     "module", "open_read", "chown", "link", "mkdir", "bind", "kill", "namespace", "bpf",
     "io_uring"});

struct AuditSettings {
  std::string directory;  // empty is off
  std::string key;
  std::vector<std::string> calls{kAuditCalls.begin(), kAuditCalls.begin() + 10};
  std::size_t calls_per_second = 1000;  // each process's allowance
  std::uint64_t max_bytes = 1 << 30;
};

// What an HTTP client must do. Empty asks for nothing.
struct WebSecurity {
  TlsFiles tls;
  std::vector<std::pair<std::string, std::string>> users;  // each with its bcrypt hash
};

// One entry of a dragent.yaml's filter. It matches when all its conditions do.
struct FilterRule {
  struct Condition {
    std::string field;    // such as "container.image"
    std::string pattern;  // where * is any text
  };

  bool include = true;
  std::vector<Condition> conditions;
};

// What a dragent.yaml asks for that has no key of ours.
struct SysdigSettings {
  HostPort status{"127.0.0.1", 24483};
  bool health_metrics = false;
  bool detail = false;  // per file and per connection
  std::optional<std::vector<FilterRule>> container_filter;
  std::vector<std::uint16_t> hidden_ports;
  std::size_t max_memory_mebibytes = 0;  // 0 is no cap
  WebSecurity web;
};

// Everything that the file, the environment and the flags can set, checked once.
struct Settings {
  double set_point_cores = 0.05;
  std::string policy = "fair";
  std::vector<PriorityRule> priorities;
  SheddingMode shedding = SheddingMode::kKernel;
  std::optional<HostPort> prometheus_listen = HostPort{"127.0.0.1", 9544};
  std::string host_root = "/";
  MetricsSettings metrics;
  std::vector<CustomMetricSettings> custom_metrics;
  std::string cluster;
  std::vector<std::pair<std::string, std::string>> tags;
  ContainerSettings containers;
  GrpcSettings grpc;
  OtlpSettings otlp;
  AuditSettings audit;
  std::string log_level = "info";        // one of spdlog's level names
  std::optional<SysdigSettings> sysdig;  // with a dragent.yaml
};

}  // namespace spillway
