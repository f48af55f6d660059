#pragma once

#include <cstdint>
#include <ctime>

namespace spillway {

// The kernel and Falco's events count time in nanoseconds.
inline constexpr std::uint64_t kSecondNs = 1'000'000'000;

constexpr double to_seconds(std::uint64_t nanoseconds) {
  return static_cast<double>(nanoseconds) * 1e-9;
}

inline std::uint64_t clock_ns(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * kSecondNs + now.tv_nsec;
}

// By the wall clock as it is set now.
inline std::uint64_t time_of_boot_ns() {
  return clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME);
}

}  // namespace spillway
