
#include "tests/audit/scratch_trail.h"

namespace spillway::audit {
namespace {

using testing::IsEmpty;

// The files in golden/ are of format 1, and are never made again: every release must read them.
// The first run ends in a torn block, and the second is clean.
class Golden : public TrailTest {
 protected:
  Golden() {
    fs::copy(SPILLWAY_GOLDEN_DIR, root,
             fs::copy_options::recursive | fs::copy_options::overwrite_existing);
    fs::permissions(key_file, fs::perms::owner_read | fs::perms::owner_write);
    public_key = read_public_key(root / "key.pub");
  }
};

TEST_F(Golden, Verifies) {
  const TrailReport report = verify();
  EXPECT_THAT(report.faults, IsEmpty());
  EXPECT_EQ(report.files, 2U);
  EXPECT_EQ(report.blocks, 5U);
  EXPECT_EQ(report.records, 6U);
  EXPECT_EQ(report.calls_in_gaps, 42U);
  EXPECT_EQ(report.earlier_unclean_stops, 1U);
  EXPECT_EQ(report.ending, TrailReport::Ending::kClean);
}

TEST_F(Golden, ItsRecordsKeepTheirMeaning) {
  std::vector<std::string> found;
  read_trail(directory, [&](std::uint64_t, const v1::AuditRecord& record) {
    const v1::AuditCall& made = record.call();
    if (!record.has_call()) return;
    found.push_back(std::to_string(made.process().pid()) + " " + made.process().program() + " " +
                    made.syscall() + " " + made.path() + made.peer());
  });
  EXPECT_THAT(found,
              testing::ElementsAre("100 rm unlinkat /srv/report", "101 curl connect 127.0.0.1:80"));
}

TEST_F(Golden, ItsKeyContinuesIt) {
  run();
  EXPECT_EQ(last_start().previous_stop(), v1::AuditStart::CLEAN);
  EXPECT_THAT(verify().faults, IsEmpty());
  EXPECT_EQ(verify().blocks, 8U);
}

}  // namespace
}  // namespace spillway::audit
