#pragma once

#include <spillway/v1/audit.pb.h>

#include <cstddef>
#include <cstdint>
#include <memory>

#include "audit/bytes.h"

// A block's payload: AuditRecords, each after its size as a varint.
namespace spillway::audit {

// Parses the first record and drops it from `payload`. False if there is no valid one.
bool take_record(Bytes& payload, v1::AuditRecord& record);

// Encoded records that wait for a block. It allocates once.
class PendingRecords {
 public:
  struct Batch {
    Bytes payload;
    std::uint64_t records = 0;
  };

  explicit PendingRecords(std::size_t capacity);

  // False if it does not fit, or is itself larger than `most_bytes`.
  bool push(const v1::AuditRecord& record, std::size_t most_bytes);

  // As many of the oldest as fit in `room`, but at least one. There must be one.
  Batch front(std::size_t room) const;
  void pop(const Batch& batch);

  std::size_t bytes() const { return end_ - begin_; }
  std::uint64_t records() const { return records_; }

 private:
  std::size_t capacity_;
  std::unique_ptr<unsigned char[]> buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::uint64_t records_ = 0;
};

}  // namespace spillway::audit
