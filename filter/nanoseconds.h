#pragma once

#include <cstdint>

namespace spillway {

// The kernel and Falco's events count time in nanoseconds.
inline constexpr std::uint64_t kSecondNs = 1'000'000'000;

constexpr double to_seconds(std::uint64_t nanoseconds) {
  return static_cast<double>(nanoseconds) * 1e-9;
}

}  // namespace spillway
