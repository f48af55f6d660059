#include "filter/probe.h"

#include <libpman.h>
#include <libscap/scap.h>

namespace spillway {

std::uint64_t events_lost_to_full_rings() {
  scap_stats stats{};
  return pman_get_scap_stats(&stats) == 0 ? stats.n_drops : 0;
}

}  // namespace spillway
