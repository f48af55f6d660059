#include "audit/responder.h"

#include <stdexcept>

#include "audit/file_scanner.h"

namespace spillway::audit {

using Statement = v1::ChallengeResponse::Statement;

void Responder::began_file(const FileHeader& header, SigningKey answer_key) {
  auto signer = std::make_shared<const Signer>(Signer{header, std::move(answer_key)});
  const std::lock_guard lock(mutex_);
  view_.signer.swap(signer);
}

void Responder::sealed(const v1::AuditHead& head) {
  const std::lock_guard lock(mutex_);
  view_.head = head;
}

void Responder::lost_blocks_of(std::uint64_t file) {
  const std::lock_guard lock(mutex_);
  view_.damaged_file = file;
}

Responder::View Responder::view() const {
  const std::lock_guard lock(mutex_);
  return view_;
}

v1::ChallengeResponse Responder::answer(const v1::ChallengeRequest& request) const {
  if (request.nonce().size() < 16 || request.nonce().size() > 64) {
    throw std::invalid_argument("the nonce has the wrong size; send 16 to 64 random bytes");
  }
  if (request.has_remembered() && request.remembered().hash().size() != sizeof(Hash)) {
    throw std::invalid_argument("the remembered head has no valid hash; send it as it was given");
  }

  Statement statement;
  View seen;
  do {  // again if a rotation meanwhile may be what removed the block
    seen = view();
    statement.set_remembered(judge(seen, request));
  } while (statement.remembered() == Statement::MISSING && seen.signer != view().signer);
  *statement.mutable_request() = request;
  statement.DiscardUnknownFields();
  *statement.mutable_head() = seen.head;

  v1::ChallengeResponse response;
  response.set_statement(statement.SerializeAsString());
  const Hash digest = hash(from_text(response.statement()));
  response.set_signature(to_text(seen.signer->key.sign(Purpose::kAnswer, digest)));
  response.set_file_header(to_text(bytes_of(seen.signer->header)));
  return response;
}

Statement::Remembered Responder::judge(const View& view,
                                       const v1::ChallengeRequest& request) const {
  const FileHeader& header = view.signer->header;
  if (view.damaged_file && *view.damaged_file >= header.oldest) return Statement::MISSING;
  if (view.head.file() >= header.oldest && !is_on_disk(view.head)) return Statement::MISSING;
  if (!request.has_remembered()) return Statement::NOT_ASKED;

  const v1::AuditHead& remembered = request.remembered();
  if (remembered.file() < header.origin) return Statement::MISSING;
  if (remembered.file() < header.oldest) return Statement::ROTATED_AWAY;
  return is_on_disk(remembered) ? Statement::PRESENT : Statement::MISSING;
}

bool Responder::is_on_disk(const v1::AuditHead& head) const {
  const auto file = directory_.open(head.file());
  if (!file) return false;
  const auto block = block_header_at(*file, head.offset());
  return block && block->block == head.block() && to_text(block->seal.hash) == head.hash() &&
         head.offset() + sizeof(BlockHeader) + block->payload_size <= file->size();
}

}  // namespace spillway::audit
