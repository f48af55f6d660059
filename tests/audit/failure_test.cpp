#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <random>

#include "tests/audit/scratch_trail.h"

namespace spillway::audit {
namespace {

using testing::IsEmpty;
using Failure = TrailTest;

class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    ::getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    ::setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  sighandler_t handler_;
  rlimit before_{};
};

TEST_F(Failure, AFailedWriteIsTakenBackWhereverItStops) {
  const auto writer = start();
  for (const std::size_t room : {0, 1, 100, 224, 225, 1000}) {
    const std::string before = read_all(file(0));
    ASSERT_TRUE(writer->append(call(written++, 1000)));
    {
      const FileSizeLimit limit(before.size() + room);
      EXPECT_THAT([&] { writer->close(); }, refuses("File too large"));
    }
    EXPECT_EQ(read_all(file(0)), before);
    EXPECT_EQ(writer->pending_records(), 1U);
    writer->seal();
  }
  EXPECT_THAT(verify().faults, IsEmpty());
  EXPECT_EQ(calls(), numbers(0, written));
}

TEST_F(Failure, AFailedStartLeavesAKeyAndATrailThatGoOn) {
  run();
  {
    const FileSizeLimit limit(1000);
    EXPECT_THAT([&] { start(); }, refuses("File too large"));
  }
  run();
  EXPECT_THAT(files(), testing::ElementsAre(0, 1));
  EXPECT_THAT(verify().faults, IsEmpty());
}

TEST_F(Failure, AFullDiskLosesNothingAndCostsNoOldFile) {
  constexpr int kCannotMount = 77;
  const pid_t child = ::fork();
  if (child == 0) {
    fs::create_directory(directory);
    if (::unshare(CLONE_NEWNS) != 0 ||
        ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
        ::mount("tmpfs", directory.c_str(), "tmpfs", 0, "size=512k") != 0) {
      ::_exit(kCannotMount);
    }
    write_all(directory / "ballast", std::string(256 << 10, 'b'));
    const auto writer = start();
    EXPECT_THAT([&] { write_about(*writer, kCap); }, refuses("free some space"));
    EXPECT_THAT([&] { add_block(*writer, 20'000); }, refuses("free some space"));
    EXPECT_THAT(verify().faults, IsEmpty());
    EXPECT_EQ(calls(), numbers(0, written - 2));

    fs::remove(directory / "ballast");
    writer->close();
    EXPECT_THAT(verify().faults, IsEmpty());
    EXPECT_EQ(calls(), numbers(0, written));
    std::fflush(stdout);
    ::_exit(HasFailure() ? 1 : 0);
  }
  int status = 0;
  ASSERT_EQ(::waitpid(child, &status, 0), child);
  if (WEXITSTATUS(status) == kCannotMount) GTEST_SKIP() << "mounting a tmpfs needs CAP_SYS_ADMIN";
  EXPECT_EQ(status, 0);
}

// Tells the pipe the number of each call that it has sealed, until it is killed.
[[noreturn]] void write_forever(ScratchTrail& trail, int pipe) {
  try {
    const auto writer = trail.start();
    for (std::int64_t sealed = trail.written;; ++sealed) {
      trail.add_block(*writer, 9000);
      if (::write(pipe, &sealed, sizeof sealed) != sizeof sealed) break;
    }
  } catch (const TrailError& error) {
    std::fprintf(stderr, "%s\n", error.what());
  }
  ::_exit(1);
}

TEST_F(Failure, AKilledWriterLosesNoSealedBlock) {
  std::mt19937 random(7);
  start();
  for (int round = 0; round < 60; ++round) {
    SCOPED_TRACE(round);
    std::array<int, 2> ends{};
    ASSERT_EQ(::pipe(ends.data()), 0);
    const Descriptor from_child(ends[0]);
    const pid_t child = ::fork();
    if (child == 0) write_forever(*this, ends[1]);
    ::close(ends[1]);

    // Even rounds strike around the start, and odd ones after it, however slow the disk is.
    std::int64_t sealed = -1;
    const auto hear = [&] { return ::read(from_child.get(), &sealed, sizeof sealed) > 0; };
    if (round % 2 == 1) hear();
    ::usleep(static_cast<useconds_t>(random() % 15'000));
    ::kill(child, SIGKILL);
    int status = 0;
    ASSERT_EQ(::waitpid(child, &status, 0), child);
    ASSERT_TRUE(WIFSIGNALED(status));
    while (hear()) {
    }

    const TrailReport report = verify();
    ASSERT_THAT(report.faults, IsEmpty());
    EXPECT_EQ(report.ending, TrailReport::Ending::kUnclean);
    EXPECT_LE(total_bytes(), kCap);
    const std::vector<std::int64_t> found = calls();
    if (!found.empty()) {
      written = found.back() + 1;
      ASSERT_EQ(found, numbers(found.front(), written));
    }
    ASSERT_GT(written, sealed);
  }
  run();
  EXPECT_EQ(last_start().previous_stop(), v1::AuditStart::UNCLEAN);
  EXPECT_THAT(verify().faults, IsEmpty());
}

}  // namespace
}  // namespace spillway::audit
