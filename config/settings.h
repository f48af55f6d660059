#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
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

// Everything that the file, the environment and the flags can set, checked once.
struct Settings {
  double set_point_cores = 0.05;
  std::string policy = "fair";
  std::vector<PriorityRule> priorities;
  SheddingMode shedding = SheddingMode::kKernel;
  std::optional<HostPort> prometheus_listen = HostPort{"127.0.0.1", 9544};
  std::string host_root = "/";
  MetricsSettings metrics;
  std::string log_level = "info";  // one of spdlog's level names
};

}  // namespace spillway
