#include "audit/resume.h"

#include <fmt/format.h>

#include <optional>
#include <ranges>
#include <vector>

#include "audit/error.h"
#include "audit/file_scanner.h"
#include "audit/records.h"

namespace spillway::audit {
namespace {

std::optional<FileHeader> newest_header(const Directory& directory,
                                        const std::vector<std::uint64_t>& files) {
  for (const std::uint64_t number : files | std::views::reverse) {
    if (auto header = directory.read_header(number)) return header;
  }
  return std::nullopt;
}

// The key lags after a crash between creating a file and saving the key, or if it is from a backup.
// Only its own signature may move it: a planted file could use it up, or excuse missing files.
void catch_up(const Directory& directory, std::uint64_t last, LockedKey& key) {
  const auto header = directory.read_header(last);
  if (!header || !is_authentic(*header, key->tree.root)) {
    throw TrailError(fmt::format(
        "the audit key {} is older than {}, whose header it cannot confirm; use the current key, "
        "or move that file away",
        key.path(), directory.path_of(last)));
  }
  key->move_past(*header, directory.path());
}

void match_key(const Directory& directory, const std::vector<std::uint64_t>& files,
               LockedKey& key) {
  const auto newest = newest_header(directory, files);
  if (newest && newest->root != key->tree.root) {
    throw TrailError(fmt::format(
        "the trail in {} was not written with the audit key {}; give its own key, or choose an "
        "empty directory",
        directory.path(), key.path()));
  }
  if (files.back() >= key->tree.leaf) return catch_up(directory, files.back(), key);

  const bool moved_here = newest && newest->origin == key->origin;
  if (!moved_here && directory.path() != key->directory.data()) {
    throw TrailError(fmt::format(
        "the audit key {} has gone on to the trail in {}, and cannot continue the one in {}; "
        "choose an empty directory",
        key.path(), key->directory.data(), directory.path()));
  }
}

// A stop record has a block to itself.
bool is_stop(Bytes payload) {
  v1::AuditRecord record;
  return take_record(payload, record) && record.has_stop();
}

Resumption after_last_file(const Directory& directory, const LockedKey& key) {
  // Until the file proves to be there, the link is one that no file can match.
  Resumption resumption{key->origin, key->oldest, {.next_block = key->first_block + 1}};
  const std::uint64_t last = key->tree.leaf - 1;
  const auto file = directory.open(last);
  resumption.previous_stop = file ? v1::AuditStart::UNCLEAN : v1::AuditStart::MISSING;
  const auto header = directory.read_header(last);
  if (!file || !header || header->seal.hash != key->header_hash) return resumption;

  FileScanner scanner(*file, *header, FileScanner::Signatures::kIgnore);
  bool stopped = false;
  while (scanner.next()) stopped = is_stop(scanner.payload());
  resumption.link = scanner.link();
  if (stopped && resumption.link.tail.size == 0) resumption.previous_stop = v1::AuditStart::CLEAN;
  return resumption;
}

}  // namespace

Resumption resume(const Directory& directory, LockedKey& key) {
  const std::vector<std::uint64_t> files = directory.list();
  const std::uint64_t leaf = key->tree.leaf;
  if (files.empty() && (leaf == 0 || directory.path() != key->directory.data())) {
    return {.origin = leaf, .oldest = leaf, .link = {}};
  }
  if (!files.empty()) match_key(directory, files, key);
  Resumption resumption = after_last_file(directory, key);
  resumption.key_was_old = key->tree.leaf > leaf + 1;
  return resumption;
}

}  // namespace spillway::audit
