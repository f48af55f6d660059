#include "policies/water_filling.h"

#include <algorithm>

namespace spillway {

// Equations 9 and 13 serve processes in ascending order, and share what each leaves among the
// rest. The same level follows without sorting: offer everyone an equal share per unit of weight,
// serve all the claims that fit in it, and repeat with the others. This is Newton's method on a
// concave, piecewise linear function. Each pass halves the open weight or the unspent budget, so
// there are few passes, and they get shorter.
double find_water_level(double budget, std::span<Claim> claims) {
  double left = std::max(0.0, budget);
  double total_demand = 0;
  double open_weight = 0;
  for (const Claim& claim : claims) {
    total_demand += claim.demand;
    open_weight += claim.weight;
  }
  if (total_demand <= left) {
    double highest = 0;
    for (const Claim& claim : claims) highest = std::max(highest, claim.demand / claim.weight);
    return highest + (left - total_demand);
  }

  double level = left / open_weight;
  while (true) {
    std::size_t open = 0;
    // Summed afresh: subtracting a large weight from the total would lose the small ones.
    open_weight = 0;
    for (const Claim claim : claims) {
      if (claim.demand <= claim.weight * level) {
        left -= claim.demand;
      } else {
        open_weight += claim.weight;
        claims[open++] = claim;
      }
    }
    // Only rounding can leave no claim open, or make the level fall.
    if (open == claims.size() || open == 0) return level;
    level = std::max(level, left / open_weight);
    claims = claims.first(open);
  }
}

}  // namespace spillway
