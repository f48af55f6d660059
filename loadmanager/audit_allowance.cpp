#include "loadmanager/audit_allowance.h"

#include <algorithm>

namespace spillway {
namespace {

constexpr double kMostShare = 0.7;  // of the set-point; the agent's other fixed costs need the rest
constexpr double kLeastFraction = 1.0 / 64;
constexpr double kFastestFall = 0.25;
constexpr double kFastestRise = 1.25;  // slow, as many may be just above the allowance

}  // namespace

double next_audit_allowance(double allowance, double full_allowance, const AuditLoad& load,
                            double set_point_cores) {
  // So few records cost little beside the sealing, which no allowance can make cheaper.
  const bool is_light = load.records_per_second <= full_allowance || load.cores <= 0;
  const double step =
      is_light ? kFastestRise
               : std::clamp(kMostShare * set_point_cores / load.cores, kFastestFall, kFastestRise);
  return std::clamp(allowance * step, std::max(kLeastFraction * full_allowance, 1.0),
                    full_allowance);
}

}  // namespace spillway
