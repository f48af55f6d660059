
#include "tests/audit/scratch_trail.h"

namespace spillway::audit {
namespace {

using testing::IsEmpty;
using Rotation = TrailTest;

TEST_F(Rotation, KeepsTheNewestRecordsWithinTheCap) {
  const auto writer = start();
  for (std::size_t round = 0; round < 150; ++round) {
    for (std::size_t i = 0; i < round; ++i) ASSERT_TRUE(writer->append(call(written++, 300)));
    add_block(*writer, round % 50 == 0 ? TrailWriter::kMostRecordBytes - 20 : 8);
    ASSERT_LE(total_bytes(), kCap);
  }
  EXPECT_GT(total_bytes(), kCap * 3 / 4);
  const TrailReport report = verify();
  EXPECT_THAT(report.faults, IsEmpty());
  EXPECT_GT(report.first_block, 0U);
  EXPECT_EQ(report.first_block + report.blocks, writer->sealed_blocks());
  EXPECT_EQ(calls(), numbers(calls().front(), written));
}

TEST_F(Rotation, WhatIsPendingIsBoundedAndCutToFit) {
  const auto writer = start();
  EXPECT_FALSE(writer->append(call(0, TrailWriter::kMostRecordBytes)));
  EXPECT_FALSE(writer->has_full_block());
  while (writer->append(call(written, 1000))) ++written;
  EXPECT_TRUE(writer->has_full_block());
  EXPECT_EQ(writer->pending_records(), static_cast<std::uint64_t>(written));
  EXPECT_LE(writer->pending_records() * 1000, TrailWriter::kMostPendingBytes);

  writer->seal();
  EXPECT_EQ(writer->pending_records(), 0U);
  for (const std::uint64_t number : files()) EXPECT_LE(fs::file_size(file(number)), kCap / 16);
  EXPECT_THAT(verify().faults, IsEmpty());
  EXPECT_EQ(calls(), numbers(calls().front(), written));
}

TEST_F(Rotation, TheOldestRetainedFileMayNotBeRemoved) {
  write_about(*start(), 2 * kCap);
  run();
  const std::uint64_t oldest = files().front();
  fs::remove(file(oldest));
  EXPECT_THAT(verify().faults, names_block(verify().first_block - 1, oldest));
  run();
  EXPECT_THAT(verify().faults, names_block(verify().first_block - 1, oldest));
}

TEST_F(Rotation, ARetiredFileThatACrashLeftVerifiesAndIsRemoved) {
  auto writer = start();
  write_about(*writer, kCap / 2);
  const std::string first = read_all(file(0));
  while (fs::exists(file(0))) add_block(*writer, 20'000);
  writer.reset();
  write_all(file(0), first);
  EXPECT_THAT(verify().faults, IsEmpty());
  run();
  EXPECT_FALSE(fs::exists(file(0)));
}

TEST_F(Rotation, ALowerCapHoldsFromTheStart) {
  {
    TrailWriter roomy({directory, key_file, 64 * kCap}, {});
    write_about(roomy, 2 * kCap);
  }
  run();
  EXPECT_LE(total_bytes(), kCap);
  EXPECT_THAT(verify().faults, IsEmpty());
  EXPECT_THAT([&] { TrailWriter({directory, key_file, kCap - 1}, {}); }, refuses("1 MiB"));
}

TEST_F(Rotation, WithoutANewFileThePresentOneGrowsUpToTheCap) {
  const auto writer = start();
  fs::create_directory(file(1));
  write_about(*writer, kCap / 2);
  EXPECT_THAT(writer->take_warning(), testing::Optional(testing::HasSubstr("in the way")));
  EXPECT_EQ(writer->take_warning(), std::nullopt);
  EXPECT_THAT([&] { write_about(*writer, kCap); }, refuses("in the way"));

  fs::remove(file(1));
  EXPECT_LE(total_bytes(), kCap);
  writer->seal();
  EXPECT_LE(total_bytes(), kCap);
  EXPECT_THAT(verify().faults, IsEmpty());
  EXPECT_EQ(calls().back(), written - 1);
}

TEST_F(Rotation, AKeyThatCouldNotBeSavedIsSavedLater) {
  const auto writer = start();
  const std::string before = read_all(key_file);
  fs::create_directory(root / "key.spillway-next");
  write_about(*writer, kCap / 4);
  EXPECT_NE(writer->take_warning(), std::nullopt);
  EXPECT_EQ(read_all(key_file), before);

  fs::remove(root / "key.spillway-next");
  writer->seal();
  EXPECT_NE(read_all(key_file), before);
  EXPECT_THAT(verify().faults, IsEmpty());
}

TEST_F(Rotation, TheWriterOutlivesItsDirectory) {
  const auto writer = start();
  fs::remove_all(directory);
  add_block(*writer);
  EXPECT_THAT(writer->take_warning(), testing::Optional(testing::HasSubstr("removed")));
  EXPECT_EQ(calls(), numbers(0, 1));
  EXPECT_THAT(verify().faults, names_block(0, 0));
  EXPECT_EQ(verify().ending, TrailReport::Ending::kRunning);
}

TEST_F(Rotation, AReaderThatIsOvertakenFindsNoFault) {
  const auto writer = start();
  write_about(*writer, kCap / 2);
  int bursts = 2;
  const TrailReport report = read_trail(directory, [&](std::uint64_t, const v1::AuditRecord&) {
    if (bursts-- > 0) write_about(*writer, kCap);
  });
  EXPECT_THAT(report.faults, IsEmpty());
  EXPECT_GT(report.files, 1U);
}

}  // namespace
}  // namespace spillway::audit
