#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "audit/file.h"
#include "audit/format.h"

namespace spillway::audit {

// Follows the chain through the blocks of one file, with one block in memory.
class FileScanner {
 public:
  enum class Signatures : std::uint8_t { kIgnore, kCheck };

  FileScanner(const File& file, const FileHeader& header, Signatures signatures);

  // Moves to the next block. False at the file's end, at a torn tail and at a fault.
  bool next();

  const BlockHeader& block() const { return block_; }
  Bytes payload() const { return payload_; }

  // What is wrong with block number `next_block`, if that is why `next` was false.
  const std::optional<std::string>& fault() const { return fault_; }
  std::uint64_t next_block() const { return next_block_; }

  // Reads what follows the last good block.
  Link link() const;

 private:
  bool read_block();
  bool refuse(std::string fault);

  const File& file_;
  Signatures signatures_;
  std::uint64_t offset_ = sizeof(FileHeader);
  std::uint64_t next_block_;
  Hash previous_;
  PublicKey key_;
  BlockHeader block_;
  std::vector<unsigned char> payload_;
  std::optional<std::string> fault_;
};

// Nothing unless an undamaged block header lies at that offset.
std::optional<BlockHeader> block_header_at(const File& file, std::uint64_t offset);

}  // namespace spillway::audit
