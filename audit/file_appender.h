#pragma once

#include <spillway/v1/audit.pb.h>

#include <cstdint>

#include "audit/file.h"
#include "audit/format.h"

namespace spillway::audit {

// Seals blocks onto one new file, and holds the only key that can sign its next one.
class FileAppender {
 public:
  // `file` holds just `header`, which names `key` as its block key.
  FileAppender(File file, const FileHeader& header, SigningKey key);

  // The block is durable on return. After a TrailError nothing has changed.
  v1::AuditHead append(Bytes payload);

  // False if someone else has cut, extended, removed or replaced the file.
  bool is_undisturbed();

  std::uint64_t number() const { return number_; }
  std::uint64_t size() const { return size_; }
  const Link& link() const { return link_; }

 private:
  void take_back_failed_write();

  File file_;
  std::uint64_t number_;
  std::uint64_t size_ = sizeof(FileHeader);  // up to the end of the last sealed block
  Link link_;
  SigningKey key_;
  bool write_failed_ = false;
};

}  // namespace spillway::audit
