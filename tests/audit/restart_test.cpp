
#include "tests/audit/scratch_trail.h"

namespace spillway::audit {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Ending = TrailReport::Ending;
using Restart = TrailTest;

TEST_F(Restart, ContinuesTheChainAndLeavesOldFilesAlone) {
  run(2);
  EXPECT_EQ(last_start().previous_stop(), v1::AuditStart::NONE);
  const std::string first = read_all(file(0));
  run(3);
  EXPECT_EQ(last_start().previous_stop(), v1::AuditStart::CLEAN);
  EXPECT_EQ(read_all(file(0)), first);

  const TrailReport report = verify();
  EXPECT_THAT(report.faults, IsEmpty());
  EXPECT_EQ(report.files, 2U);
  EXPECT_EQ(report.blocks, 9U);
  EXPECT_EQ(report.ending, Ending::kClean);
  EXPECT_EQ(calls(), numbers(0, 5));
}

TEST_F(Restart, AnUncleanStopIsToldFromARunningWriterAndRecorded) {
  auto writer = start();
  add_block(*writer);
  add_block(*writer);
  EXPECT_EQ(verify().ending, Ending::kRunning);
  writer.reset();
  const std::size_t torn = Pieces(read_all(file(0))).blocks.back().size() - 3;
  fs::resize_file(file(0), fs::file_size(file(0)) - 3);
  EXPECT_EQ(verify().ending, Ending::kUnclean);
  EXPECT_EQ(verify().unsealed_bytes, torn);

  run();
  EXPECT_EQ(last_start().previous_stop(), v1::AuditStart::UNCLEAN);
  EXPECT_EQ(last_start().unsealed_bytes(), torn);
  EXPECT_THAT(verify().faults, IsEmpty());
  EXPECT_EQ(verify().earlier_unclean_stops, 1U);
}

TEST_F(Restart, ASecondWriterGetsNeitherDirectoryNorKey) {
  const auto writer = start();
  write_about(*writer, kCap / 8);  // so the key's file has been replaced
  ScratchTrail other;
  other.directory = directory;
  EXPECT_THAT([&] { other.start(); }, refuses("another agent is writing"));
  directory = root / "second";
  EXPECT_THAT([&] { start(); }, refuses("another agent is using"));
}

TEST_F(Restart, ACrashBeforeTheKeyWasSavedSkipsNoNumber) {
  for (int i = 0; i < 2; ++i) {
    const std::string before = read_all(key_file);
    start();
    fs::resize_file(file(files().back()), sizeof(FileHeader));
    write_all(key_file, before);
    write_all(root / "key.spillway-next", before);
    EXPECT_EQ(start()->take_warning(), std::nullopt);
  }
  EXPECT_THAT(files(), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(verify().faults, IsEmpty());
  EXPECT_FALSE(fs::exists(root / "key.spillway-next"));
}

TEST_F(Restart, AKeyFromABackupCatchesUpWithAWarning) {
  const std::string backup = read_all(key_file);
  for (int i = 0; i < 3; ++i) run();
  write_all(key_file, backup);
  EXPECT_THAT(start()->take_warning(), testing::Optional(testing::HasSubstr("older")));
  EXPECT_THAT(verify().faults, IsEmpty());
}

TEST_F(Restart, APlantedHeaderDoesNotMoveTheKey) {
  run();
  FileHeader planted = *Directory(directory).read_header(0);
  planted.file = planted.oldest = 9;
  planted.seal.hash = hash_of_fields(planted);
  write_all(file(9), to_text(bytes_of(planted)));
  const std::string before = read_all(key_file);
  EXPECT_THAT([&] { start(); }, refuses("cannot confirm"));
  EXPECT_EQ(read_all(key_file), before);
}

TEST_F(Restart, AnotherTrailsKeyIsRefused) {
  run();
  ScratchTrail other;
  other.directory = directory;
  EXPECT_THAT([&] { other.start(); }, refuses("was not written with"));
}

TEST_F(Restart, AUsedKeyBeginsANewTrailElsewhereAndCannotGoBack) {
  run();
  directory = root / "new" / "trail/";
  run();
  EXPECT_EQ(last_start().previous_stop(), v1::AuditStart::NONE);
  EXPECT_THAT(verify().faults, IsEmpty());
  EXPECT_EQ(verify().first_block, 0U);

  directory = root / "trail";
  EXPECT_THAT([&] { start(); }, refuses("has gone on"));
  EXPECT_THAT(verify().faults, IsEmpty());
}

TEST_F(Restart, AMovedTrailContinues) {
  run();
  fs::rename(directory, root / "moved");
  directory = root / "moved";
  run();
  EXPECT_EQ(last_start().previous_stop(), v1::AuditStart::CLEAN);
  EXPECT_THAT(verify().faults, IsEmpty());
}

TEST_F(Restart, AnErasedTrailFailsUntilRotationPassesIt) {
  run();
  run();
  fs::remove_all(directory);
  const auto writer = start();
  EXPECT_EQ(last_start().previous_stop(), v1::AuditStart::MISSING);
  write_about(*writer, kCap / 2);
  EXPECT_THAT(verify().faults,
              ElementsAre("block 0 in 00000000.trail: the files up to 00000001.trail are missing"));
  write_about(*writer, kCap);
  EXPECT_THAT(verify().faults, IsEmpty());
}

TEST_F(Restart, DamageIsNotLaundered) {
  for (const std::size_t at : {std::size_t{20}, sizeof(FileHeader) + sizeof(BlockHeader)}) {
    ScratchTrail trail;
    trail.run();
    std::string content = read_all(trail.file(0));
    content[at] ^= 1;
    write_all(trail.file(0), content);
    trail.run();
    EXPECT_EQ(trail.last_start().previous_stop(), v1::AuditStart::UNCLEAN);
    EXPECT_THAT(trail.verify().faults, testing::AllOf(testing::SizeIs(1), names_block(0, 0)));
  }
}

TEST_F(Restart, ALaterFormatIsRefusedByAll) {
  run();
  FileHeader header = *Directory(directory).read_header(0);
  header.version = kFormatVersion + 1;
  header.seal.hash = hash_of_fields(header);
  write_all(file(0), to_text(bytes_of(header)));
  EXPECT_THAT([&] { start(); }, refuses("later release"));
  EXPECT_THAT([&] { verify(); }, refuses("later release"));
}

TEST_F(Restart, NoTrailIsNotAnIntactOne) {
  EXPECT_THAT([&] { verify(); }, refuses("No such file"));
  fs::create_directory(directory);
  EXPECT_THAT([&] { verify(); }, refuses("holds no audit trail"));
}

}  // namespace
}  // namespace spillway::audit
