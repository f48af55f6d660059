#include <rapidcheck.h>

#include "tests/audit/scratch_trail.h"

namespace spillway::audit {
namespace {

using testing::IsEmpty;
using Tampering = TrailTest;

std::size_t any_below(std::size_t limit) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::size_t>(0, limit));
}

bool has_fault_at(const TrailReport& report, std::uint64_t block, std::uint64_t file) {
  return testing::Value(report.faults, names_block(block, file));
}

// One to three runs of any shape, and the head that a challenger saw last.
struct AnyTrail : ScratchTrail {
  AnyTrail() {
    for (std::size_t runs = 1 + any_below(3); runs > 0; --runs) {
      const auto writer = start();
      for (std::size_t blocks = 1 + any_below(4); blocks > 0; --blocks) {
        for (std::size_t more = any_below(3); more > 0; --more) writer->append(call(0));
        add_block(*writer, any_below(3000));
      }
      if (*rc::gen::arbitrary<bool>()) writer->close();
      head = challenge(*writer);
    }
    RC_ASSERT(verify({head}).faults.empty());
    chosen = any_below(files().size());
    first_block = Directory(directory).read_header(chosen)->previous.next_block;
  }

  Pieces pieces() const { return Pieces(read_all(file(chosen))); }

  TrailReport verify_with(const Pieces& changed) const {
    write_all(file(chosen), changed.joined());
    return verify();
  }

  v1::AuditHead head;
  std::uint64_t chosen = 0;  // a file
  std::uint64_t first_block = 0;
};

TEST(AnyTrail, AChangedByteFailsNamingItsBlock) {
  EXPECT_TRUE(rc::check([] {
    const AnyTrail trail;
    Pieces pieces = trail.pieces();
    const std::size_t piece = any_below(pieces.blocks.size() + 1);
    const bool in_header = piece == pieces.blocks.size();
    std::string& bytes = in_header ? pieces.header : pieces.blocks[piece];
    char& byte = bytes[any_below(bytes.size())];
    byte = static_cast<char>(byte ^ static_cast<char>(1 + any_below(255)));
    RC_ASSERT(has_fault_at(trail.verify_with(pieces), trail.first_block + (in_header ? 0 : piece),
                           trail.chosen));
  }));
}

TEST(AnyTrail, ARemovedBlockFailsNamingIt) {
  EXPECT_TRUE(rc::check([] {
    const AnyTrail trail;
    Pieces pieces = trail.pieces();
    // To remove the very last block is to truncate.
    const std::size_t at =
        any_below(pieces.blocks.size() - (trail.chosen == trail.head.file() ? 1 : 0));
    pieces.blocks.erase(pieces.blocks.begin() + static_cast<std::ptrdiff_t>(at));
    RC_ASSERT(has_fault_at(trail.verify_with(pieces), trail.first_block + at, trail.chosen));
  }));
}

TEST(AnyTrail, ARepeatedBlockFailsNamingItsPlace) {
  EXPECT_TRUE(rc::check([] {
    const AnyTrail trail;
    Pieces pieces = trail.pieces();
    const std::size_t from = any_below(pieces.blocks.size());
    const std::size_t to = from + 1 + any_below(pieces.blocks.size() - from);
    const std::string copy = pieces.blocks[from];
    pieces.blocks.insert(pieces.blocks.begin() + static_cast<std::ptrdiff_t>(to), copy);
    RC_ASSERT(has_fault_at(trail.verify_with(pieces), trail.first_block + to, trail.chosen));
  }));
}

TEST(AnyTrail, ReorderedBlocksFailNamingTheFirst) {
  EXPECT_TRUE(rc::check([] {
    const AnyTrail trail;
    Pieces pieces = trail.pieces();
    const std::size_t first = any_below(pieces.blocks.size() - 1);
    const std::size_t second = first + 1 + any_below(pieces.blocks.size() - first - 1);
    std::swap(pieces.blocks[first], pieces.blocks[second]);
    RC_ASSERT(has_fault_at(trail.verify_with(pieces), trail.first_block + first, trail.chosen));
  }));
}

TEST(AnyTrail, TruncationLooksUncleanWithoutAHeadAndFailsWithOne) {
  EXPECT_TRUE(rc::check([] {
    AnyTrail trail;
    for (const std::uint64_t number : trail.files()) {
      if (number > trail.chosen) fs::remove(trail.file(number));
    }
    const fs::path last = trail.file(trail.chosen);
    fs::resize_file(last, sizeof(FileHeader) + any_below(fs::file_size(last) - sizeof(FileHeader)));

    const TrailReport alone = trail.verify();
    RC_ASSERT(alone.faults.empty());
    RC_ASSERT(alone.ending == TrailReport::Ending::kUnclean);
    RC_ASSERT(has_fault_at(trail.verify({trail.head}), trail.head.block(), trail.head.file()));

    trail.run(8);  // new blocks take the lost ones' numbers
    RC_ASSERT(has_fault_at(trail.verify({trail.head}), trail.head.block(), trail.head.file()));
  }));
}

TEST(AnyTrail, TruncationOfAnEarlierFileFailsWithoutAHead) {
  EXPECT_TRUE(rc::check([] {
    AnyTrail trail;
    trail.run();
    const fs::path cut = trail.file(trail.chosen);
    fs::resize_file(cut, any_below(fs::file_size(cut)));
    RC_ASSERT(!trail.verify().faults.empty());
  }));
}

TEST_F(Tampering, EveryByteOfTwoFilesIsCovered) {
  run();
  run();
  for (const std::uint64_t number : files()) {
    const Pieces pieces(read_all(file(number)));
    std::vector<std::uint64_t> block_of(pieces.header.size(), 3 * number);
    for (std::size_t i = 0; i < pieces.blocks.size(); ++i) {
      block_of.insert(block_of.end(), pieces.blocks[i].size(), 3 * number + i);
    }
    const std::string original = pieces.joined();
    std::fstream stream(file(number), std::ios::in | std::ios::out | std::ios::binary);
    for (std::size_t at = 0; at < original.size(); ++at) {
      const auto put = [&](int byte) {
        stream.seekp(static_cast<std::streamoff>(at)).put(static_cast<char>(byte)).flush();
      };
      put(original[at] ^ (1 << (at % 8)));
      ASSERT_THAT(verify().faults, names_block(block_of[at], number)) << "byte " << at;
      put(original[at]);
    }
  }
  EXPECT_THAT(verify().faults, IsEmpty());
}

TEST_F(Tampering, AChangedRecordWithItsHashesMendedFailsByItsSignature) {
  run();
  Pieces pieces(read_all(file(0)));
  std::string& last = pieces.blocks.back();
  last[sizeof(BlockHeader) + 2] ^= 1;  // of the record's time
  BlockHeader block;
  std::memcpy(&block, last.data(), sizeof block);
  block.payload_hash = hash_payload(from_text(last).subspan(sizeof block));
  block.seal.hash = hash_of_fields(block);
  std::memcpy(last.data(), &block, sizeof block);
  write_all(file(0), pieces.joined());

  EXPECT_THAT(read_trail(directory, {}).faults, IsEmpty());
  EXPECT_THAT(verify().faults,
              testing::ElementsAre("block 2 in 00000000.trail: its signature is wrong"));
}

TEST_F(Tampering, ARemovedFileFailsEvenAfterARestart) {
  for (int i = 0; i < 4; ++i) run();
  fs::remove(file(0));
  fs::remove(file(2));
  run();
  EXPECT_THAT(verify().faults,
              testing::ElementsAre("block 0 in 00000000.trail: its file is missing",
                                   "block 6 in 00000002.trail: its file is missing"));
}

TEST_F(Tampering, ReorderedAndRepeatedFilesFail) {
  for (int i = 0; i < 3; ++i) run();
  fs::copy_file(file(2), file(3));
  EXPECT_THAT(verify().faults, names_block(6, 3));
  fs::rename(file(1), file(2));
  fs::rename(file(3), file(1));
  EXPECT_THAT(verify().faults, testing::AllOf(names_block(6, 1), names_block(3, 2)));
}

TEST_F(Tampering, AddedBytesAreNoTornTail) {
  run();
  write_all(file(0), read_all(file(0)) + "x");
  EXPECT_THAT(verify().faults, names_block(3, 0));
}

TEST_F(Tampering, ATornTailIsPinnedByTheNextFile) {
  run();
  fs::resize_file(file(0), fs::file_size(file(0)) - 1);
  run();
  EXPECT_THAT(verify().faults, IsEmpty());
  std::string content = read_all(file(0));
  content.back() ^= 1;
  write_all(file(0), content);
  EXPECT_THAT(verify().faults, names_block(2, 0));
}

TEST_F(Tampering, AnotherKeysTrailFails) {
  run();
  EXPECT_THAT(verify_trail(directory, ScratchTrail().public_key, {}).faults, names_block(0, 0));
}

TEST_F(Tampering, StrayFilesAreIgnored) {
  run();
  for (const char* name : {"notes", "1.trail", "00000001.trail.bak", "-0000001.trail", ".next"}) {
    write_all(directory / name, "x");
  }
  run();
  EXPECT_THAT(verify().faults, IsEmpty());
  EXPECT_EQ(verify().files, 2U);
}

}  // namespace
}  // namespace spillway::audit
