#include "agent/system/files.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "agent/system/descriptor.h"
#include "agent/system/file_watcher.h"
#include "agent/system/usage.h"

namespace spillway {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Files : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(::mkdtemp(directory_.data()), nullptr); }
  void TearDown() override { fs::remove_all(directory_); }

  std::string at(const std::string& name) const { return directory_ + "/" + name; }
  auto entries() const { return std::distance(fs::directory_iterator(directory_), {}); }
  void save(const std::string& name, const std::string& text) { std::ofstream(at(name)) << text; }
  std::string load(const std::string& name) const {
    std::ifstream file(at(name));
    return {std::istreambuf_iterator<char>(file), {}};
  }

 private:
  std::string directory_ = testing::TempDir() + "spillway-XXXXXX";
};

TEST_F(Files, ReplacesThroughASymlinkAndKeepsTheMode) {
  save("real", "old");
  fs::permissions(at("real"), fs::perms{0640});
  fs::create_symlink("real", at("link"));
  write_file_atomically(at("link"), "new");
  EXPECT_EQ(load("real"), "new");
  EXPECT_EQ(fs::status(at("real")).permissions(), fs::perms{0640});
  EXPECT_TRUE(fs::is_symlink(at("link")));
  EXPECT_EQ(entries(), 2);
}

TEST_F(Files, AFailedWriteLeavesTheOldFileAndNothingElse) {
  save("file", "old");
  rlimit original{};
  ::getrlimit(RLIMIT_FSIZE, &original);
  const rlimit small{4, original.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ::setrlimit(RLIMIT_FSIZE, &small);
  EXPECT_THROW(write_file_atomically(at("file"), "longer than four"), std::runtime_error);
  ::setrlimit(RLIMIT_FSIZE, &original);
  std::signal(SIGXFSZ, handler);
  EXPECT_EQ(load("file"), "old");
  EXPECT_EQ(entries(), 1);
}

TEST_F(Files, StandardOutputKeepsWhatCameBefore) {
  testing::internal::CaptureStdout();  // which makes it a regular file
  write_file_atomically("-", "one ");
  write_file_atomically("/dev/stdout", "two");
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "one two");
}

TEST_F(Files, WritesIntoAFifo) {
  ASSERT_EQ(::mkfifo(at("fifo").c_str(), 0600), 0);
  check_writable(at("fifo"));  // with no reader yet
  const Descriptor reader(::open(at("fifo").c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  write_file_atomically(at("fifo"), "text");
  std::array<char, 8> buffer{};
  EXPECT_EQ(::read(reader.get(), buffer.data(), buffer.size()), 4);
  EXPECT_TRUE(fs::is_fifo(at("fifo")));
}

TEST_F(Files, ChecksLeaveNothingAndErrorsGiveTheRemedy) {
  check_writable(at("new"));
  EXPECT_EQ(entries(), 0);
  EXPECT_THAT([&] { check_writable(at("missing/file")); },
              ThrowsMessage<std::runtime_error>(HasSubstr("create its directory")));
  EXPECT_THAT([&] { check_writable(at(".")); },
              ThrowsMessage<std::runtime_error>(HasSubstr("name a file")));
  EXPECT_THROW(check_writable(""), std::runtime_error);
}

TEST_F(Files, ADescriptorIsClosedByItsLastOwner) {
  Descriptor first(::open("/dev/null", O_RDONLY | O_CLOEXEC));
  const int number = first.get();
  Descriptor second(std::move(first));
  first = Descriptor();
  EXPECT_GE(::fcntl(number, F_GETFD), 0);
  second = Descriptor();
  EXPECT_EQ(::fcntl(number, F_GETFD), -1);
}

std::array<bool, 3> three_polls(FileWatcher& watcher) {
  return {watcher.changed(), watcher.changed(), watcher.changed()};
}
constexpr std::array kQuiet{false, false, false};
constexpr std::array kOnceStable{false, true, false};

TEST_F(Files, TheWatcherWaitsUntilASaveIsOver) {
  save("file", "a");
  FileWatcher watcher(at("file"));
  EXPECT_EQ(three_polls(watcher), kQuiet);
  save("file", "ha");
  EXPECT_FALSE(watcher.changed());
  save("file", "half and half");
  EXPECT_EQ(three_polls(watcher), kOnceStable);
}

TEST_F(Files, TheWatcherSeesARenameAndWaitsForAMissingFile) {
  save("file", "a");
  FileWatcher watcher(at("file"));
  write_file_atomically(at("file"), "b");
  EXPECT_EQ(three_polls(watcher), kOnceStable);
  fs::rename(at("file"), at("backup"));
  EXPECT_EQ(three_polls(watcher), kQuiet);
  save("file", "c");
  EXPECT_EQ(three_polls(watcher), kOnceStable);
}

TEST_F(Files, TheWatcherSeesAConfigMapSwap) {
  for (const std::string version : {"v1", "v2"}) {
    fs::create_directory(at(version));
    save(version + "/file", version);
  }
  fs::create_symlink("v1", at("..data"));
  fs::create_symlink("..data/file", at("file"));
  FileWatcher watcher(at("file"));
  fs::create_symlink("v2", at("..data_tmp"));
  fs::rename(at("..data_tmp"), at("..data"));
  EXPECT_EQ(three_polls(watcher), kOnceStable);
}

TEST(Usage, CpuTimeAgreesWithTheCLibrarys) {
  const double before = process_cpu_seconds();
  const double middle = static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
  EXPECT_LE(before, middle + 1e-6);
  EXPECT_GE(process_cpu_seconds(), middle);
}

TEST(Usage, ResidentMemoryFollowsWhatIsTouched) {
  constexpr std::size_t kBytes = std::size_t{64} << 20U;
  const std::uint64_t before = resident_memory_bytes();
  const std::string touched(kBytes, 'x');
  EXPECT_GT(resident_memory_bytes(), before + kBytes / 2);
}

}  // namespace
}  // namespace spillway
