#pragma once

#include <cstdint>
#include <deque>

#include "audit/directory.h"

namespace spillway::audit {

// Keeps a trail's files under the cap. Room for one more header is always held back, because an old
// file may be removed only after a signed header has retired it.
class Retention {
 public:
  Retention(const Directory& directory, std::uint64_t max_bytes, std::uint64_t origin,
            std::uint64_t oldest);

  std::uint64_t file_bytes() const { return max_bytes_ / 16; }

  // The size up to which the file being written may grow.
  std::uint64_t room() const;

  // The oldest file to keep if the present one ends, and the next is to have `next_bytes`.
  std::uint64_t oldest_to_keep(std::uint64_t present, std::uint64_t present_bytes,
                               std::uint64_t next_bytes) const;

  void ended(std::uint64_t file, std::uint64_t bytes);
  void retire_before(std::uint64_t oldest) { oldest_ = oldest; }
  void remove_retired();

 private:
  struct Ended {
    std::uint64_t file;
    std::uint64_t bytes;
  };

  const Directory& directory_;
  std::uint64_t max_bytes_;
  std::uint64_t oldest_;
  std::deque<Ended> ended_;
  std::uint64_t ended_bytes_ = 0;
};

}  // namespace spillway::audit
