#pragma once

#include <spillway/v1/audit.pb.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "audit/key_file.h"

namespace spillway::audit {

struct TrailReport {
  enum class Ending : std::uint8_t { kClean, kRunning, kUnclean };

  // Each is one line that names a block and its file. None means that the trail is intact.
  std::vector<std::string> faults;
  std::uint64_t files = 0;
  std::uint64_t first_block = 0;  // above 0 once files have been rotated away
  std::uint64_t blocks = 0;
  std::uint64_t records = 0;
  std::uint64_t calls_in_gaps = 0;
  std::uint64_t earlier_unclean_stops = 0;
  Ending ending = Ending::kClean;
  std::uint64_t last_sealed_ns = 0;
  std::uint64_t unsealed_bytes = 0;  // after the last block
  std::uint64_t heads_checked = 0;
  std::uint64_t heads_rotated_away = 0;
};

using RecordVisitor = std::function<void(std::uint64_t block, const v1::AuditRecord& record)>;

// Both may run beside a writer, and go on with the next file after a fault. They throw TrailError
// if the directory holds no trail, or one of a later format.

// Checks the hashes and the chain, but no signature.
TrailReport read_trail(const std::string& directory, const RecordVisitor& visit);

TrailReport verify_trail(const std::string& directory, const PublicKey& key,
                         std::span<const v1::AuditHead> remembered);

}  // namespace spillway::audit
