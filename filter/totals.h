#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace spillway {

enum class Kind : std::uint8_t { kFile, kNet, kIpc, kOther };
enum class Direction : std::uint8_t { kRead, kWrite };

inline constexpr std::array kKinds{Kind::kFile, Kind::kNet, Kind::kIpc, Kind::kOther};
inline constexpr std::array kDirections{Direction::kRead, Direction::kWrite};

constexpr std::string_view to_string(Kind kind) {
  constexpr std::array<std::string_view, kKinds.size()> kNames{"file", "net", "ipc", "other"};
  return kNames[static_cast<std::size_t>(kind)];
}

constexpr std::string_view to_string(Direction direction) {
  return direction == Direction::kRead ? "read" : "write";
}

// Inclusive upper bounds of the latency histogram. One more bucket holds the rest.
inline constexpr std::array kDurationBoundsSeconds{10e-6, 30e-6, 100e-6, 300e-6, 1e-3,
                                                   3e-3,  10e-3, 100e-3, 1.0,    10.0};
inline constexpr std::size_t kDurationBuckets = kDurationBoundsSeconds.size() + 1;

// Doubles, because outside kernel mode these are estimates. They hold exact counts up to 2^53.
struct IoTotals {
  double bytes = 0;
  double operations = 0;  // failed ones included
  double errors = 0;
  double seconds = 0;
  std::array<double, kDurationBuckets> durations{};  // operations per bucket, not cumulative

  IoTotals& operator+=(const IoTotals& more) {
    bytes += more.bytes;
    operations += more.operations;
    errors += more.errors;
    seconds += more.seconds;
    for (std::size_t i = 0; i < kDurationBuckets; ++i) durations[i] += more.durations[i];
    return *this;
  }
};

// One value for each kind and direction.
template <typename T>
struct PerChannel {
  std::array<T, kKinds.size() * kDirections.size()> values{};

  static constexpr std::size_t index(Kind kind, Direction direction) {
    return static_cast<std::size_t>(kind) * kDirections.size() +
           static_cast<std::size_t>(direction);
  }
  T& operator()(Kind kind, Direction direction) { return values[index(kind, direction)]; }
  const T& operator()(Kind kind, Direction direction) const {
    return values[index(kind, direction)];
  }
};

struct CallCounts {
  std::uint64_t kept = 0;
  std::uint64_t shed = 0;  // by choice
  std::uint64_t lost = 0;  // to a full ring

  std::uint64_t offered() const { return kept + shed + lost; }

  CallCounts& operator+=(const CallCounts& more) {
    kept += more.kept;
    shed += more.shed;
    lost += more.lost;
    return *this;
  }
};

// What a program did, already corrected for shedding.
struct Totals {
  CallCounts calls;
  PerChannel<IoTotals> io;
  double syncs = 0;  // fsync and fdatasync
  double sync_seconds = 0;
  double opens = 0;  // failed ones included
  double open_errors = 0;
  double accepted_connections = 0;
  double initiated_connections = 0;
  double cpu_seconds = 0;

  Totals& operator+=(const Totals& more) {
    calls += more.calls;
    for (std::size_t i = 0; i < io.values.size(); ++i) io.values[i] += more.io.values[i];
    syncs += more.syncs;
    sync_seconds += more.sync_seconds;
    opens += more.opens;
    open_errors += more.open_errors;
    accepted_connections += more.accepted_connections;
    initiated_connections += more.initiated_connections;
    cpu_seconds += more.cpu_seconds;
    return *this;
  }
};

}  // namespace spillway
