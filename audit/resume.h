#pragma once

#include <spillway/v1/audit.pb.h>

#include <cstdint>

#include "audit/directory.h"
#include "audit/format.h"
#include "audit/private_key.h"

namespace spillway::audit {

// Where a starting writer takes up the trail.
struct Resumption {
  std::uint64_t origin = 0;
  std::uint64_t oldest = 0;
  Link link;
  v1::AuditStart::PreviousStop previous_stop = v1::AuditStart::NONE;
  bool key_was_old = false;  // by more than the one file that a crash explains
};

// Moves a key that lags behind the trail forward, in memory. Throws TrailError if the key and the
// directory do not belong together.
Resumption resume(const Directory& directory, LockedKey& key);

}  // namespace spillway::audit
