#include "loadmanager/timeslice.h"

#include <algorithm>

namespace spillway {

std::uint32_t next_sampling_ratio(std::uint32_t ratio, double used_cores, double set_point_cores) {
  // At 4/3 of the set-point, halving the CPU leaves the same error; at 2/3, so does doubling it.
  if (used_cores > set_point_cores * 4 / 3) return std::min(ratio * 2, kHighestSamplingRatio);
  if (used_cores < set_point_cores * 2 / 3) return std::max(ratio / 2, 1U);
  return ratio;
}

}  // namespace spillway
