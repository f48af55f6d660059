#include "audit/file_scanner.h"

#include <fmt/format.h>

#include <algorithm>

namespace spillway::audit {
namespace {

// A writer whose disk is full takes a block back and writes another in its place, so one reading
// may see parts of both. Damage is still there when it is read again.
constexpr int kReadings = 3;

}  // namespace

FileScanner::FileScanner(const File& file, const FileHeader& header, Signatures signatures)
    : file_(file),
      signatures_(signatures),
      next_block_(header.previous.next_block),
      previous_(header.seal.hash),
      key_(header.block_key) {}

bool FileScanner::next() {
  for (int reading = 0; reading < kReadings; ++reading) {
    fault_.reset();
    if (read_block()) {
      offset_ += sizeof block_ + payload_.size();
      ++next_block_;
      previous_ = block_.seal.hash;
      key_ = block_.next_key;
      return true;
    }
    if (!fault_) break;
  }
  return false;
}

bool FileScanner::read_block() {
  const Bytes bytes = file_.read(offset_, mutable_bytes_of(block_));
  if (bytes.size() < sizeof block_) {
    // A torn header must begin as the next one would have.
    const BlockHeader expected{.block = next_block_, .previous = previous_};
    const Bytes known = bytes.first(std::min(bytes.size(), offsetof(BlockHeader, sealed_ns)));
    if (std::ranges::equal(known, bytes_of(expected).first(known.size()))) return false;
    return refuse("other bytes are in its place");
  }

  // The size is believed only after this, so a changed one cannot pass for a torn tail.
  if (block_.magic != kBlockMagic || !matches_its_hash(block_)) {
    return refuse("its header has been changed");
  }
  if (block_.block != next_block_) {
    return refuse(
        fmt::format("block {} is in its place, so blocks were removed, repeated or "
                    "reordered",
                    block_.block));
  }
  if (block_.previous != previous_) return refuse("it does not follow from what is before it");
  if (signatures_ == Signatures::kCheck &&
      !is_signed(key_, Purpose::kBlock, block_.seal.hash, block_.seal.signature)) {
    return refuse("its signature is wrong");
  }
  if (block_.payload_size > kMostPayloadBytes) return refuse("it is larger than a block can be");

  payload_.resize(block_.payload_size);
  if (file_.read(offset_ + sizeof block_, payload_).size() < payload_.size()) return false;
  if (hash_payload(payload_) != block_.payload_hash) return refuse("its records have been changed");
  return true;
}

bool FileScanner::refuse(std::string fault) {
  fault_ = std::move(fault);
  return false;
}

Link FileScanner::link() const {
  Tail tail;
  Hasher hasher;
  std::vector<unsigned char> buffer(64 << 10);
  for (Bytes piece; !(piece = file_.read(offset_ + tail.size, buffer)).empty();) {
    hasher.add(piece);
    tail.size += piece.size();
  }
  if (tail.size > 0) tail.hash = hasher.finish();
  return {next_block_, previous_, tail};
}

std::optional<BlockHeader> block_header_at(const File& file, std::uint64_t offset) {
  BlockHeader block;
  if (offset > file.size() || file.read(offset, mutable_bytes_of(block)).size() < sizeof block ||
      block.magic != kBlockMagic || !matches_its_hash(block)) {
    return std::nullopt;
  }
  return block;
}

}  // namespace spillway::audit
