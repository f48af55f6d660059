#pragma once

#include <cstdint>

namespace spillway {

// The baseline that the paper calls kernel-drop. Falco's probe traces only the first 1/ratio of
// each second, and once a second the ratio is doubled, halved or left, whichever should bring the
// CPU nearest to the set-point.
std::uint32_t next_sampling_ratio(std::uint32_t ratio, double used_cores, double set_point_cores);

inline constexpr std::uint32_t kHighestSamplingRatio = 128;

}  // namespace spillway
