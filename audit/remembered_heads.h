#pragma once

#include <spillway/v1/audit.pb.h>

#include <cstdint>
#include <map>
#include <optional>
#include <span>

#include "audit/format.h"
#include "audit/reader.h"

namespace spillway::audit {

// Looks for heads that a challenger kept, among the blocks that a reader passes.
class RememberedHeads {
 public:
  explicit RememberedHeads(std::span<const v1::AuditHead> heads);

  bool empty() const { return by_place_.empty(); }

  void saw_file(std::uint64_t file, std::uint64_t first_block);
  void saw_block(std::uint64_t file, const BlockHeader& block);

  // Counts each head, and adds a fault for each that should have been seen and was not.
  void judge(const std::optional<FileHeader>& newest, TrailReport& report) const;

 private:
  struct Search {
    const v1::AuditHead* head;
    bool found = false;
    bool contradicted = false;  // its file is there, or a later one has taken its number
  };

  std::multimap<std::pair<std::uint64_t, std::uint64_t>, Search> by_place_;  // file and block
};

}  // namespace spillway::audit
