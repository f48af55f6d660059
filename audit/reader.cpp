#include "audit/reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <ranges>

#include "audit/directory.h"
#include "audit/file_scanner.h"
#include "audit/records.h"
#include "audit/remembered_heads.h"

namespace spillway::audit {
namespace {

// One pass over a trail, from its oldest file to the one that was newest when the pass began.
class Walk {
 public:
  Walk(const std::string& directory, const PublicKey* key, std::span<const v1::AuditHead> heads,
       RecordVisitor visit)
      : directory_(directory), key_(key), heads_(heads), visit_(std::move(visit)) {}

  TrailReport run() {
    const bool had_writer = directory_.has_writer();
    // More than once only if a writer has rotated even the newest file away meanwhile.
    std::uint64_t newest = newest_file();
    for (read_up_to(newest); last_file_ < newest; read_up_to(newest)) newest = newest_file();
    if (!stopped_ || report_.unsealed_bytes > 0) {
      report_.ending = had_writer || directory_.has_writer() ? TrailReport::Ending::kRunning
                                                             : TrailReport::Ending::kUnclean;
    }
    if (!heads_.empty()) heads_.judge(newest_header(), report_);
    return std::move(report_);
  }

 private:
  std::uint64_t newest_file() const {
    const std::vector<std::uint64_t> files = directory_.list();
    if (!files.empty()) return files.back();
    throw TrailError(
        fmt::format("{} holds no audit trail; give the directory of --audit", directory_.path()));
  }

  // A listing that begins after `newest` was seen cannot skip an older file.
  void read_up_to(std::uint64_t newest) {
    for (const std::uint64_t number : directory_.list()) {
      if (number <= last_file_ || number > newest) continue;
      if (const auto file = directory_.open(number)) read_file(*file, number);
    }
  }

  void read_file(const File& file, std::uint64_t number) {
    std::array<unsigned char, sizeof(FileHeader)> bytes{};
    FileHeader header;
    const bool undamaged = parse_file_header(file.read(0, bytes), file.path(), header);
    const std::uint64_t first_block =
        undamaged ? header.previous.next_block : guess_first_block(file, header);

    if (report_.files++ == 0) report_.first_block = first_block;
    check_none_missing_before(number, first_block);
    last_file_ = number;
    heads_.saw_file(number, first_block);
    stopped_ = false;
    report_.unsealed_bytes = 0;

    const auto problem = undamaged ? problem_with(header, number) : "has been changed";
    if (problem) {
      fault(first_block, number, fmt::format("its file's header {}", *problem));
      previous_.reset();
      return;
    }
    if (previous_) check_follows(header);
    read_blocks(file, header);
  }

  std::uint64_t guess_first_block(const File& file, const FileHeader& damaged) const {
    if (const auto block = block_header_at(file, sizeof(FileHeader))) return block->block;
    return previous_ ? previous_->link.next_block : damaged.previous.next_block;
  }

  std::optional<std::string> problem_with(const FileHeader& header, std::uint64_t number) const {
    if (header.file != number) return fmt::format("is that of {}", file_name(header.file));
    if (key_ == nullptr || is_authentic(header, *key_)) return std::nullopt;
    return header.root == *key_ ? "has a wrong signature" : "is signed with another key";
  }

  // As of now, which may be later than the files being read.
  std::optional<FileHeader> newest_header() const {
    for (;;) {
      const std::vector<std::uint64_t> files = directory_.list();
      for (const std::uint64_t number : files | std::views::reverse) {
        const auto header = directory_.read_header(number);
        if (header && !problem_with(*header, number)) return header;
      }
      if (files.empty() || directory_.open(files.back())) return std::nullopt;
    }
  }

  // A writer retires files in a header before it removes them, and removes the oldest first.
  void check_none_missing_before(std::uint64_t number, std::uint64_t first_block) {
    if (last_file_ && *last_file_ + 1 == number) return;
    const auto newest = newest_header();
    const std::uint64_t oldest = newest ? newest->oldest : number;
    std::uint64_t from = last_file_ ? *last_file_ + 1 : oldest;
    if (last_file_ && !directory_.open(*last_file_)) from = std::max(from, oldest);

    if (from < number) {
      std::uint64_t block = first_block - std::min<std::uint64_t>(first_block, 1);
      if (newest && from == newest->origin) block = 0;
      if (previous_) block = previous_->link.next_block;
      fault(block, from,
            from + 1 == number
                ? "its file is missing"
                : fmt::format("the files up to {} are missing", file_name(number - 1)));
    }
    previous_.reset();
  }

  void check_follows(const FileHeader& header) {
    const Link& found = previous_->link;
    const Link& signed_for = header.previous;
    const std::string next = file_name(header.file);
    if (signed_for.next_block > found.next_block) {
      fault(found.next_block, header.file - 1,
            fmt::format("it is missing, as {} begins with block {}", next, signed_for.next_block));
    } else if (signed_for.next_block != found.next_block || signed_for.hash != found.hash ||
               header.origin != previous_->origin || header.oldest < previous_->oldest) {
      fault(signed_for.next_block, header.file, "its file does not follow from the one before");
    } else if (signed_for.tail != found.tail) {
      fault(found.next_block, header.file - 1,
            fmt::format("its unsealed bytes are not those that {} recorded", next));
    }
  }

  void read_blocks(const File& file, const FileHeader& header) {
    using Signatures = FileScanner::Signatures;
    FileScanner scanner(file, header, key_ != nullptr ? Signatures::kCheck : Signatures::kIgnore);
    previous_.reset();
    while (scanner.next()) {
      const BlockHeader& block = scanner.block();
      ++report_.blocks;
      report_.last_sealed_ns = block.sealed_ns;
      heads_.saw_block(header.file, block);
      if (!read_records(block.block, scanner.payload())) {
        fault(block.block, header.file, "it holds a record that cannot be read");
      }
    }
    if (scanner.fault()) return fault(scanner.next_block(), header.file, *scanner.fault());
    previous_ = {scanner.link(), header.origin, header.oldest};
    report_.unsealed_bytes = previous_->link.tail.size;
  }

  bool read_records(std::uint64_t block, Bytes payload) {
    while (!payload.empty()) {
      if (!take_record(payload, record_)) return false;
      ++report_.records;
      report_.calls_in_gaps += record_.gap().count();
      const auto stop = record_.start().previous_stop();
      if (stop == v1::AuditStart::UNCLEAN || stop == v1::AuditStart::MISSING) {
        ++report_.earlier_unclean_stops;
      }
      stopped_ = record_.has_stop();
      if (visit_) visit_(block, record_);
    }
    return true;
  }

  void fault(std::uint64_t block, std::uint64_t file, std::string_view what) {
    report_.faults.push_back(fmt::format("block {} in {}: {}", block, file_name(file), what));
  }

  // Of the file before, if it was read to its end.
  struct Previous {
    Link link;
    std::uint64_t origin;
    std::uint64_t oldest;
  };

  const Directory directory_;
  const PublicKey* key_;  // none if signatures are not checked
  RememberedHeads heads_;
  RecordVisitor visit_;
  TrailReport report_;
  v1::AuditRecord record_;
  std::optional<std::uint64_t> last_file_;
  std::optional<Previous> previous_;
  bool stopped_ = false;
};

}  // namespace

TrailReport read_trail(const std::string& directory, const RecordVisitor& visit) {
  return Walk(directory, nullptr, {}, visit).run();
}

TrailReport verify_trail(const std::string& directory, const PublicKey& key,
                         std::span<const v1::AuditHead> remembered) {
  return Walk(directory, &key, remembered, {}).run();
}

}  // namespace spillway::audit
