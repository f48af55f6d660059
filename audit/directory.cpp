#include "audit/directory.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <filesystem>

#include "audit/error.h"

namespace spillway::audit {
namespace {

namespace fs = std::filesystem;

void check(const std::error_code& error, std::string_view action, const std::string& path) {
  if (!error) return;
  errno = error.value();
  fail_to(action, path);
}

std::optional<std::uint64_t> number_in(const std::string& name) {
  std::uint32_t number = 0;
  std::from_chars(name.data(), name.data() + name.size(), number);
  if (name != file_name(number)) return std::nullopt;
  return number;
}

struct flock whole_file(short type) {
  struct flock range {};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  return range;
}

}  // namespace

std::string file_name(std::uint64_t number) { return fmt::format("{:08}.trail", number); }

Directory Directory::prepare(const std::string& path) {
  std::error_code error;
  const fs::path absolute = fs::absolute(path, error);
  check(error, "find", path);
  fs::path wanted = fs::weakly_canonical(absolute, error);
  check(error, "find", path);
  if (!wanted.has_filename()) wanted = wanted.parent_path();

  fs::create_directories(wanted.parent_path(), error);
  check(error, "create", wanted.parent_path());
  if (::mkdir(wanted.c_str(), 0700) == 0) {
    File::open(wanted, O_RDONLY | O_DIRECTORY).sync_parent();
  } else if (errno != EEXIST) {
    fail_to("create", wanted);
  }
  return Directory(wanted);
}

std::vector<std::uint64_t> Directory::list() const {
  std::vector<std::uint64_t> numbers;
  std::error_code error;
  for (fs::directory_iterator entry(path_, error), end; entry != end; entry.increment(error)) {
    std::error_code vanished;
    const auto number = number_in(entry->path().filename());
    if (number && entry->is_regular_file(vanished)) numbers.push_back(*number);
  }
  check(error, "list", path_);
  std::sort(numbers.begin(), numbers.end());
  return numbers;
}

std::optional<File> Directory::open(std::uint64_t number) const {
  return File::open_if_present(path_of(number), O_RDONLY);
}

std::uint64_t Directory::size_of(std::uint64_t number) const {
  std::error_code error;
  const std::uint64_t size = fs::file_size(path_of(number), error);
  return error ? 0 : size;
}

std::optional<FileHeader> Directory::read_header(std::uint64_t number) const {
  const auto file = open(number);
  if (!file) return std::nullopt;
  std::array<unsigned char, sizeof(FileHeader)> bytes{};
  FileHeader header;
  if (!parse_file_header(file->read(0, bytes), file->path(), header)) return std::nullopt;
  if (header.file != number) return std::nullopt;
  return header;
}

File Directory::create(const FileHeader& header) const {
  const std::string name = path_of(header.file);
  if (::access(name.c_str(), F_OK) == 0) {
    throw TrailError(fmt::format("{} is in the way of the trail's next file; move it away", name));
  }
  const std::string draft = path_ + "/.next";
  ::unlink(draft.c_str());
  File file = File::open(draft, O_WRONLY | O_CREAT | O_EXCL);
  try {
    file.write(0, bytes_of(header));
    file.sync();
    file.rename_to(name);
    file.sync_parent();
  } catch (const TrailError&) {
    ::unlink(file.path().c_str());
    throw;
  }
  return file;
}

void Directory::remove(std::uint64_t number) const {
  const std::string name = path_of(number);
  if (::unlink(name.c_str()) != 0 && errno != ENOENT) fail_to("remove", name);
}

// A directory takes no exclusive fcntl lock, and an flock cannot be tested without being taken. So
// the flock is for other writers, and a shared fcntl lock is for readers to see.
File Directory::lock() const {
  File directory = File::open(path_, O_RDONLY | O_DIRECTORY);
  if (!directory.try_lock()) {
    throw TrailError(fmt::format(
        "another agent is writing the trail in {}; stop it, or choose another directory", path_));
  }
  struct flock range = whole_file(F_RDLCK);
  if (::fcntl(directory.descriptor(), F_OFD_SETLK, &range) != 0) fail_to("lock", path_);
  return directory;
}

bool Directory::has_writer() const {
  const File directory = File::open(path_, O_RDONLY | O_DIRECTORY);
  struct flock range = whole_file(F_WRLCK);
  return ::fcntl(directory.descriptor(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

}  // namespace spillway::audit
