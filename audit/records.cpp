#include "audit/records.h"

#include <google/protobuf/io/coded_stream.h>

#include <cstring>
#include <optional>

namespace spillway::audit {
namespace {

using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;

std::optional<Bytes> take_encoded(Bytes& payload) {
  CodedInputStream stream(payload.data(), static_cast<int>(payload.size()));
  std::uint64_t size = 0;
  if (!stream.ReadVarint64(&size)) return std::nullopt;
  const Bytes rest = payload.subspan(static_cast<std::size_t>(stream.CurrentPosition()));
  if (size > rest.size()) return std::nullopt;
  payload = rest.subspan(size);
  return rest.first(size);
}

}  // namespace

bool take_record(Bytes& payload, v1::AuditRecord& record) {
  const auto encoded = take_encoded(payload);
  return encoded && record.ParseFromArray(encoded->data(), static_cast<int>(encoded->size()));
}

// Left uninitialised, so only the pages that are used become resident.
PendingRecords::PendingRecords(std::size_t capacity)
    : capacity_(capacity), buffer_(std::make_unique_for_overwrite<unsigned char[]>(capacity)) {}

bool PendingRecords::push(const v1::AuditRecord& record, std::size_t most_bytes) {
  const std::size_t size = record.ByteSizeLong();
  const std::size_t needed = CodedOutputStream::VarintSize64(size) + size;
  if (size > most_bytes || needed > capacity_ - bytes()) return false;
  if (needed > capacity_ - end_) {
    std::memmove(buffer_.get(), &buffer_[begin_], bytes());
    end_ = bytes();
    begin_ = 0;
  }
  record.SerializeWithCachedSizesToArray(
      CodedOutputStream::WriteVarint64ToArray(size, &buffer_[end_]));
  end_ += needed;
  ++records_;
  return true;
}

PendingRecords::Batch PendingRecords::front(std::size_t room) const {
  const Bytes all(&buffer_[begin_], bytes());
  if (all.size() <= room) return {all, records_};

  Batch batch;
  for (Bytes rest = all; take_encoded(rest); ++batch.records) {
    const std::size_t size = all.size() - rest.size();
    if (size > room && batch.records > 0) break;
    batch.payload = all.first(size);
  }
  return batch;
}

void PendingRecords::pop(const Batch& batch) {
  begin_ += batch.payload.size();
  records_ -= batch.records;
  if (begin_ == end_) begin_ = end_ = 0;
}

}  // namespace spillway::audit
