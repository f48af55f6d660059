#pragma once

#include <spillway/v1/audit.pb.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>

#include "audit/directory.h"
#include "audit/format.h"

namespace spillway::audit {

// Answers challenges on any thread, from what the writer last told it. The lock is never held over
// the disk or a signature, so challenges cannot delay a seal.
class Responder {
 public:
  explicit Responder(Directory directory) : directory_(std::move(directory)) {}

  // To be called before the files that the header retires are removed.
  void began_file(const FileHeader& header, SigningKey answer_key);
  void sealed(const v1::AuditHead& head);
  // Sealed blocks were taken from that file. Every answer says so until it is rotated away.
  void lost_blocks_of(std::uint64_t file);

  v1::ChallengeResponse answer(const v1::ChallengeRequest& request) const;

 private:
  struct Signer {
    FileHeader header;
    SigningKey key;
  };
  struct View {
    std::shared_ptr<const Signer> signer;
    v1::AuditHead head;
    std::optional<std::uint64_t> damaged_file;
  };

  View view() const;
  v1::ChallengeResponse::Statement::Remembered judge(const View& view,
                                                     const v1::ChallengeRequest& request) const;
  bool is_on_disk(const v1::AuditHead& head) const;

  const Directory directory_;
  mutable std::mutex mutex_;
  View view_;
};

}  // namespace spillway::audit
