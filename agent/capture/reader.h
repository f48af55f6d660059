#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string_view>

#include "agent/capture/file_kinds.h"
#include "agent/capture/stream.h"

namespace spillway {

// A capture is one or more sections: a section block, then tables, then events.
struct CaptureBlock {
  enum class Role : std::uint8_t { kSection, kMachine, kTable, kEvent, kIgnored };

  Role role;
  std::string_view bytes;  // from its type to its closing length
};

struct CapturePosition {
  std::uint64_t offset = 0;  // of the block in hand, after unzipping
  std::uint64_t events = 0;  // before that block
  std::uint64_t sections = 0;
  bool unzipped = false;  // whether any of it was gzipped so far
};

// Splits a capture into blocks, and lets through only those that libscap can read safely. Plain and
// gzipped captures may be joined in any order.
class CaptureReader {
 public:
  explicit CaptureReader(ByteSource source);

  // The block is valid until the next call. Nothing comes at the end of a whole capture. Throws
  // CaptureDamage or CaptureRefusal, after which the reader is spent.
  std::optional<CaptureBlock> next();

  const CapturePosition& position() const { return position_; }

 private:
  // What the current section has held so far.
  struct Section {
    bool network = false;
    bool tables = false;
    bool processes = false;
    bool events = false;
  };

  void pass_block();
  bool find_block();
  void check_start();
  CaptureBlock read_block();
  void begin_section(std::string_view start);
  void end_section() const;
  [[noreturn]] void reject(const FileKind& kind) const;

  std::deque<ByteStream> layers_;  // each unzips part of the one before
  std::optional<CaptureBlock> block_;
  CapturePosition position_;
  Section section_;
};

}  // namespace spillway
