#include "audit/remembered_heads.h"

#include <fmt/format.h>

#include "audit/directory.h"

namespace spillway::audit {

RememberedHeads::RememberedHeads(std::span<const v1::AuditHead> heads) {
  for (const v1::AuditHead& head : heads) by_place_.insert({{head.file(), head.block()}, {&head}});
}

void RememberedHeads::saw_file(std::uint64_t file, std::uint64_t first_block) {
  for (auto& [place, search] : by_place_) {
    if (place.first > file) break;
    if (place.first == file || place.second >= first_block) search.contradicted = true;
  }
}

void RememberedHeads::saw_block(std::uint64_t file, const BlockHeader& block) {
  for (auto [at, end] = by_place_.equal_range({file, block.block}); at != end; ++at) {
    at->second.found = at->second.head->hash() == to_text(block.seal.hash);
  }
}

void RememberedHeads::judge(const std::optional<FileHeader>& newest, TrailReport& report) const {
  for (const auto& [place, search] : by_place_) {
    const auto [file, block] = place;
    const bool retired = newest && file >= newest->origin && file < newest->oldest;
    if (!search.found && !search.contradicted && retired) {
      ++report.heads_rotated_away;
      continue;
    }
    ++report.heads_checked;
    if (search.found) continue;
    report.faults.push_back(fmt::format(
        "block {} in {}: it is remembered but not there, so the trail was truncated or rolled back",
        block, file_name(file)));
  }
  // A thief of the key can erase a whole trail and sign that as rotation.
  if (report.heads_checked > 0 || by_place_.empty()) return;
  const auto [file, block] = by_place_.rbegin()->first;
  report.faults.push_back(
      fmt::format("block {} in {}: even this newest remembered head was rotated away, so nothing "
                  "rules out a rollback; challenge more often, or raise audit.max_size",
                  block, file_name(file)));
}

}  // namespace spillway::audit
