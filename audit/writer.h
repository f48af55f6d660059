#pragma once

#include <spillway/v1/audit.pb.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "audit/error.h"

namespace spillway::audit {

// Appends to a trail. All but `answer` is for one thread at a time.
class TrailWriter {
 public:
  struct Options {
    std::string directory;
    std::string key_file;
    std::uint64_t max_bytes = 0;  // of all the trail's files
  };

  // Records wait in memory up to this size, while the disk takes none.
  static constexpr std::size_t kMostPendingBytes = 16 << 20;
  static constexpr std::size_t kMostRecordBytes = 256 << 10;
  static constexpr std::uint64_t kLeastMaxBytes = 1 << 20;

  // Locks the directory and the key, continues the chain in a new file, and seals `start` there
  // with how the trail last ended. Throws TrailError.
  TrailWriter(const Options& options, v1::AuditStart start);
  // Writes nothing. Without `close`, the trail shows an unclean stop.
  ~TrailWriter();

  // False, with the record not taken, if too much is pending or it is above kMostRecordBytes.
  bool append(const v1::AuditRecord& record);

  // Enough is pending to fill a block, so `seal` should not wait.
  bool has_full_block() const;

  // Signs what is pending, if anything is, and makes it durable. After a TrailError the trail
  // still verifies, and what was not sealed is still pending.
  void seal();

  // Seals what is pending, and then a stop record.
  void close();

  // What went wrong without stopping the writer, such as a failed rotation. Each is given once.
  std::optional<std::string> take_warning();

  std::uint64_t sealed_blocks() const;  // by this writer
  std::uint64_t pending_records() const;

  // Signs the last sealed block's head for the nonce. Throws std::invalid_argument for a bad one.
  v1::ChallengeResponse answer(const v1::ChallengeRequest& request) const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace spillway::audit
