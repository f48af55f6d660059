#pragma once

#include <chrono>
#include <cstdint>

namespace spillway::audit {

// Since 1970.
inline std::uint64_t now_ns() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return static_cast<std::uint64_t>(std::chrono::nanoseconds(now).count());
}

}  // namespace spillway::audit
