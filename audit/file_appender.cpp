#include "audit/file_appender.h"

#include "audit/clock.h"
#include "audit/error.h"

namespace spillway::audit {

FileAppender::FileAppender(File file, const FileHeader& header, SigningKey key)
    : file_(std::move(file)),
      number_(header.file),
      link_{.next_block = header.previous.next_block, .hash = header.seal.hash},
      key_(std::move(key)) {}

v1::AuditHead FileAppender::append(Bytes payload) {
  SigningKey next_key = SigningKey::random();
  BlockHeader block{.block = link_.next_block,
                    .previous = link_.hash,
                    .sealed_ns = now_ns(),
                    .payload_size = payload.size(),
                    .payload_hash = hash_payload(payload),
                    .next_key = next_key.public_key()};
  seal_with(key_, Purpose::kBlock, block);

  take_back_failed_write();
  try {
    file_.write(size_, bytes_of(block));
    file_.write(size_ + sizeof block, payload);
    file_.sync();
  } catch (const TrailError&) {
    write_failed_ = true;
    take_back_failed_write();
    throw;
  }

  v1::AuditHead head;
  head.set_file(number_);
  head.set_block(block.block);
  head.set_offset(size_);
  head.set_hash(to_text(block.seal.hash));
  head.set_sealed_ns(block.sealed_ns);

  key_ = std::move(next_key);  // erases the key that signed
  link_ = {.next_block = block.block + 1, .hash = block.seal.hash};
  size_ += sizeof block + payload.size();
  file_.uncache(size_);  // or the trail would push applications' files out
  return head;
}

bool FileAppender::is_undisturbed() {
  take_back_failed_write();
  return file_.is_at_its_path() && file_.size() == size_;
}

// Synced, or a power cut could bring the bytes back behind a header that says there are none.
void FileAppender::take_back_failed_write() {
  if (!write_failed_) return;
  if (file_.size() > size_) file_.truncate(size_);
  file_.sync();
  write_failed_ = false;
}

}  // namespace spillway::audit
