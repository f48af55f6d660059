#include <fcntl.h>

#include "audit/private_key.h"
#include "tests/audit/scratch_trail.h"

namespace spillway::audit {
namespace {

using testing::IsEmpty;
using Challenge = TrailTest;
using Statement = v1::ChallengeResponse::Statement;

TEST_F(Challenge, HeadsHoldAcrossRestartsAndRotation) {
  auto writer = start();
  std::vector<v1::AuditHead> heads = {challenge(*writer)};
  EXPECT_EQ(challenge(*writer, heads[0]).hash(), heads[0].hash());
  writer.reset();
  writer = start();
  heads.push_back(challenge(*writer, heads.back()));
  EXPECT_EQ(verify(heads).heads_checked, 2U);

  write_about(*writer, 2 * kCap);
  heads.push_back(challenge(*writer, heads.back()));
  EXPECT_EQ(heads.back().block(), writer->sealed_blocks());
  const TrailReport report = verify(heads);
  EXPECT_THAT(report.faults, IsEmpty());
  EXPECT_EQ(report.heads_checked, 1U);
  EXPECT_EQ(report.heads_rotated_away, 2U);
}

TEST_F(Challenge, OnlyThisKeysAnswerToThisRequestCounts) {
  const auto writer = start();
  const v1::ChallengeRequest request = make_challenge(challenge(*writer));
  const v1::ChallengeResponse good = writer->answer(request);
  EXPECT_THAT([&] { check_answer(make_challenge(request.remembered()), good, public_key); },
              refuses("another challenge"));
  EXPECT_THAT([&] { check_answer(request, good, ScratchTrail().public_key); },
              refuses("not signed"));

  v1::ChallengeRequest stripped = request;
  stripped.clear_remembered();
  EXPECT_THAT([&] { check_answer(request, writer->answer(stripped), public_key); },
              refuses("another challenge"));

  const std::string bytes = good.SerializeAsString();
  for (std::size_t at = 0; at < bytes.size(); at += 7) {
    std::string changed = bytes;
    changed[at] ^= 1;
    v1::ChallengeResponse response;
    if (!response.ParseFromString(changed)) continue;
    EXPECT_THROW(check_answer(request, response, public_key), TrailError) << "byte " << at;
  }
}

TEST_F(Challenge, ABadRequestIsRefused) {
  const auto writer = start();
  v1::ChallengeRequest request;
  for (const std::size_t size : {0, 15, 65}) {
    request.set_nonce(std::string(size, 'n'));
    EXPECT_THROW(writer->answer(request), std::invalid_argument);
  }
  EXPECT_THROW(writer->answer(make_challenge(v1::AuditHead())), std::invalid_argument);
}

TEST_F(Challenge, ACutUnderTheRunningWriterStaysVisible) {
  const auto writer = start();
  add_block(*writer);
  fs::resize_file(file(0), fs::file_size(file(0)) - 1);
  EXPECT_THAT([&] { challenge(*writer); }, refuses("gone from the disk"));
  add_block(*writer);
  EXPECT_THAT([&] { challenge(*writer); }, refuses("gone from the disk"));
  EXPECT_THAT(verify().faults, names_block(1, 0));
}

TEST_F(Challenge, ARollbackOfTrailAndKeyFailsHoweverFarTheTrailThenGrows) {
  run();
  const std::string old_key = read_all(key_file);
  auto writer = start();
  add_block(*writer);
  const v1::AuditHead head = challenge(*writer);
  writer.reset();
  fs::remove(file(1));
  write_all(key_file, old_key);

  writer = start();
  for (int i = 0; i < 3; ++i) {
    EXPECT_THAT([&] { challenge(*writer, head); }, refuses("rolled back"));
    EXPECT_THAT(verify().faults, IsEmpty());
    EXPECT_THAT(verify({head}).faults, names_block(head.block(), head.file()));
    add_block(*writer);
  }
}

TEST_F(Challenge, ANewTrailDoesNotPassForRotation) {
  const v1::AuditHead head = challenge(*start());
  directory = root / "new";
  const auto writer = start();
  add_block(*writer);
  EXPECT_THAT([&] { challenge(*writer, head); }, refuses("began anew"));
  EXPECT_THAT(verify({head}).faults, names_block(0, 0));
}

TEST_F(Challenge, AThiefWhoSaysThatAllIsWellIsCaughtByTheNumbers) {
  auto writer = start();
  add_block(*writer);
  const v1::ChallengeRequest request = make_challenge(challenge(*writer));
  writer.reset();

  const auto stolen = read_private_key(File::open(key_file, O_RDONLY));
  const SigningKey key(stolen->tree.leaf_seed);
  FileHeader header;
  header.file = 1;
  header.previous.next_block = 1;  // as if the remembered block had never been
  header.root = public_key;
  header.answer_key = key.public_key();
  header.path = stolen->tree.path;
  seal_with(key, Purpose::kFile, header);

  Statement statement;
  *statement.mutable_request() = request;
  statement.set_remembered(Statement::PRESENT);
  statement.mutable_head()->set_file(1);
  statement.mutable_head()->set_block(100);
  statement.mutable_head()->set_hash(to_text(Hash{}));
  v1::ChallengeResponse response;
  response.set_statement(statement.SerializeAsString());
  response.set_signature(
      to_text(key.sign(Purpose::kAnswer, hash(from_text(response.statement())))));
  response.set_file_header(to_text(bytes_of(header)));
  EXPECT_THAT([&] { check_answer(request, response, public_key); },
              refuses("over the remembered block 1"));
}

}  // namespace
}  // namespace spillway::audit
