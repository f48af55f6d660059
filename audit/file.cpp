#include "audit/file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include "audit/error.h"

namespace spillway::audit {
namespace {

// Without O_NONBLOCK, a FIFO in a file's place would hang whoever opens it.
constexpr int kAlways = O_CLOEXEC | O_NONBLOCK;

const char* remedy_for(int error) {
  switch (error) {
    case ENOSPC:
    case EDQUOT:
      return "free some space on its file system";
    case EFBIG:
      return "raise the limit on file size (ulimit -f)";
    case EACCES:
    case EPERM:
      return "run as its owner, or change its permissions";
    case EROFS:
      return "put it on a writable file system";
    case EBUSY:
      return "mount its directory, not the file alone";
    case EEXIST:
      return "choose another name, or move that file away";
    case ENOENT:
    case ENOTDIR:
    case EISDIR:
    case ELOOP:
    case ESPIPE:
      return "check the path";
    default:
      return "check the file system and the kernel's log";
  }
}

}  // namespace

void fail_to(std::string_view action, const std::string& path) {
  const int error = errno;
  throw TrailError(fmt::format("cannot {} {}: {}; {}", action, path,
                               std::generic_category().message(error), remedy_for(error)));
}

File File::open(const std::string& path, int flags, mode_t mode) {
  const int descriptor = ::open(path.c_str(), flags | kAlways, mode);
  if (descriptor < 0) fail_to((flags & O_CREAT) != 0 ? "create" : "open", path);
  return {path, descriptor};
}

std::optional<File> File::open_if_present(const std::string& path, int flags) {
  const int descriptor = ::open(path.c_str(), flags | kAlways);
  if (descriptor >= 0) return File(path, descriptor);
  if (errno != ENOENT) fail_to("open", path);
  return std::nullopt;
}

struct stat File::status() const {
  struct stat result {};
  if (::fstat(descriptor(), &result) != 0) fail_to("examine", path_);
  return result;
}

bool File::is_at_its_path() const {
  const struct stat ours = status();
  struct stat named {};
  if (::stat(path_.c_str(), &named) != 0) {
    if (errno != ENOENT && errno != ENOTDIR) fail_to("examine", path_);
    return false;
  }
  return named.st_dev == ours.st_dev && named.st_ino == ours.st_ino;
}

MutableBytes File::read(std::uint64_t offset, MutableBytes into) const {
  std::size_t done = 0;
  while (done < into.size()) {
    const ssize_t count =
        ::pread(descriptor(), &into[done], into.size() - done, static_cast<off_t>(offset + done));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) fail_to("read", path_);
    if (count > 0) done += static_cast<std::size_t>(count);
  }
  return into.first(done);
}

void File::write(std::uint64_t offset, Bytes bytes) const {
  std::size_t done = 0;
  while (done < bytes.size()) {
    const ssize_t count = ::pwrite(descriptor(), &bytes[done], bytes.size() - done,
                                   static_cast<off_t>(offset + done));
    if (count < 0 && errno != EINTR) fail_to("write", path_);
    if (count > 0) done += static_cast<std::size_t>(count);
  }
}

void File::truncate(std::uint64_t size) const {
  if (::ftruncate(descriptor(), static_cast<off_t>(size)) != 0) fail_to("truncate", path_);
}

void File::uncache(std::uint64_t offset) const {
  // The page that the next write continues must stay, or it would be read back.
  const auto bytes = static_cast<off_t>(offset - offset % ::getpagesize());
  if (bytes > 0) ::posix_fadvise(descriptor(), 0, bytes, POSIX_FADV_DONTNEED);
}

void File::sync() const {
  if (::fdatasync(descriptor()) != 0) fail_to("write", path_);
}

bool File::try_lock() const {
  if (::flock(descriptor(), LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) fail_to("lock", path_);
  return false;
}

void File::rename_to(const std::string& path) {
  if (std::rename(path_.c_str(), path.c_str()) != 0) fail_to("replace", path);
  path_ = path;
}

void File::sync_parent() const {
  const File parent = open(std::filesystem::absolute(path_).parent_path(), O_RDONLY | O_DIRECTORY);
  if (::fsync(parent.descriptor()) != 0) fail_to("write", parent.path());
}

}  // namespace spillway::audit
