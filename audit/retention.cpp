#include "audit/retention.h"

#include <algorithm>

namespace spillway::audit {

Retention::Retention(const Directory& directory, std::uint64_t max_bytes, std::uint64_t origin,
                     std::uint64_t oldest)
    : directory_(directory), max_bytes_(max_bytes), oldest_(oldest) {
  for (const std::uint64_t file : directory.list()) {
    // One from before the origin is another trail's, and not ours to remove.
    if (file >= origin) ended(file, directory.size_of(file));
  }
}

std::uint64_t Retention::room() const {
  return max_bytes_ - std::min(max_bytes_, ended_bytes_ + sizeof(FileHeader));
}

std::uint64_t Retention::oldest_to_keep(std::uint64_t present, std::uint64_t present_bytes,
                                        std::uint64_t next_bytes) const {
  std::uint64_t total = ended_bytes_ + present_bytes + next_bytes + sizeof(FileHeader);
  std::uint64_t oldest = oldest_;
  for (const auto& [file, bytes] : ended_) {
    if (total <= max_bytes_) break;
    total -= bytes;
    oldest = std::max(oldest, file + 1);
  }
  return total <= max_bytes_ ? oldest : present + 1;
}

void Retention::ended(std::uint64_t file, std::uint64_t bytes) {
  ended_.push_back({file, bytes});
  ended_bytes_ += bytes;
}

// Oldest first, so that a reader never finds a hole.
void Retention::remove_retired() {
  while (!ended_.empty() && ended_.front().file < oldest_) {
    directory_.remove(ended_.front().file);
    ended_bytes_ -= ended_.front().bytes;
    ended_.pop_front();
  }
}

}  // namespace spillway::audit
