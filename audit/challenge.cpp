#include "audit/challenge.h"

#include <fmt/format.h>

#include <algorithm>

#include "audit/directory.h"
#include "audit/format.h"

namespace spillway::audit {
namespace {

using Statement = v1::ChallengeResponse::Statement;

[[noreturn]] void refuse_answer(std::string_view reason) {
  throw TrailError(
      fmt::format("the answer {}; check the address and the public key, or else "
                  "treat that host as compromised",
                  reason));
}

[[noreturn]] void report_loss(std::string_view what) {
  throw TrailError(fmt::format(
      "the trail was truncated or rolled back: {}; keep a copy of it, and examine that host",
      what));
}

bool is_signed_by(const PublicKey& key, const v1::ChallengeResponse& response) {
  Signature signature;
  if (response.signature().size() != signature.size()) return false;
  std::ranges::copy(from_text(response.signature()), signature.begin());
  return is_signed(key, Purpose::kAnswer, hash(from_text(response.statement())), signature);
}

bool is_same(const v1::ChallengeRequest& a, const v1::ChallengeRequest& b) {
  const v1::AuditHead& x = a.remembered();
  const v1::AuditHead& y = b.remembered();
  return a.nonce() == b.nonce() && a.has_remembered() == b.has_remembered() &&
         x.file() == y.file() && x.block() == y.block() && x.offset() == y.offset() &&
         x.hash() == y.hash();
}

// The head is in the header's file, or ends the one before while the new file has no block yet.
bool belongs_with(const v1::AuditHead& head, const FileHeader& header) {
  if (head.hash().size() != sizeof(Hash)) return false;
  if (head.file() == header.file) return head.block() >= header.previous.next_block;
  return head.file() < header.file && head.block() + 1 == header.previous.next_block;
}

// The numbers are checked apart from the agent's own verdict, which an intruder could choose.
void check_continues(const v1::AuditHead& old, const Statement& statement,
                     const FileHeader& header) {
  const v1::AuditHead& head = statement.head();
  const std::string name = fmt::format("block {} in {}", old.block(), file_name(old.file()));
  if (header.origin > old.file()) {
    report_loss(fmt::format("it began anew with {}, after {}", file_name(header.origin), name));
  }
  if (head.file() < old.file() || head.block() < old.block()) {
    report_loss(fmt::format("it ends with block {} in {}, before the remembered {}", head.block(),
                            file_name(head.file()), name));
  }
  if (head.block() == old.block() && head.hash() != old.hash()) {
    report_loss(fmt::format("the remembered {} has been replaced", name));
  }
  if (header.file > old.file() && header.previous.next_block <= old.block()) {
    report_loss(fmt::format("{} begins with block {}, over the remembered {}",
                            file_name(header.file), header.previous.next_block, name));
  }
  const auto due = old.file() < header.oldest ? Statement::ROTATED_AWAY : Statement::PRESENT;
  if (statement.remembered() != due) {
    report_loss(fmt::format("the remembered {}, or a later one, is gone from the disk", name));
  }
}

}  // namespace

v1::ChallengeRequest make_challenge(const std::optional<v1::AuditHead>& remembered) {
  std::array<unsigned char, 32> nonce{};
  randomize(nonce);
  v1::ChallengeRequest request;
  request.set_nonce(to_text(nonce));
  if (remembered) *request.mutable_remembered() = *remembered;
  return request;
}

v1::AuditHead check_answer(const v1::ChallengeRequest& request,
                           const v1::ChallengeResponse& response, const PublicKey& key) {
  FileHeader header;
  if (!parse_file_header(from_text(response.file_header()), "the answer", header) ||
      !is_authentic(header, key) || !is_signed_by(header.answer_key, response)) {
    refuse_answer("is not signed with this trail's key");
  }
  Statement statement;
  if (!statement.ParseFromString(response.statement()) || !is_same(statement.request(), request)) {
    refuse_answer("is to another challenge");
  }
  if (!belongs_with(statement.head(), header)) refuse_answer("has a head from another file");

  if (request.has_remembered()) {
    check_continues(request.remembered(), statement, header);
  } else if (statement.remembered() != Statement::NOT_ASKED) {
    report_loss(fmt::format("block {} in {}, or an earlier one, is gone from the disk",
                            statement.head().block(), file_name(statement.head().file())));
  }
  return statement.head();
}

}  // namespace spillway::audit
