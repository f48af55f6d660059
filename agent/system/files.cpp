#include "agent/system/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <filesystem>
#include <optional>
#include <random>
#include <stdexcept>
#include <system_error>
#include <tuple>

#include "agent/system/descriptor.h"
#include "agent/system/text.h"

namespace spillway {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(int error = errno) {
  throw std::system_error(error, std::generic_category());
}

std::string_view remedy_for(int error) {
  switch (error) {
    case ENOENT:
    case ENOTDIR:
      return "create its directory, or choose another path";
    case EACCES:
    case EPERM:
    case EROFS:
      return "choose a file and directory that this user may write to";
    case EISDIR:
      return "name a file inside that directory";
    case ENOSPC:
    case EDQUOT:
      return "free some space, or choose another file system";
    case EBUSY:
      return "a mounted file cannot be replaced, so mount its directory instead";
    case EPIPE:
      return "keep its reader running until the agent exits";
    default:
      return "choose another path";
  }
}

std::runtime_error explain(const std::string& path, const std::error_code& error) {
  return std::runtime_error(fmt::format("cannot write '{}': {}; {}", printable(path),
                                        error.message(), remedy_for(error.value())));
}

// Where a path leads once its symlinks are followed.
struct Target {
  fs::path path;
  std::optional<int> descriptor;  // if the path names one that is already open
  std::optional<struct stat> existing;

  bool is_stream() const { return existing && !S_ISREG(existing->st_mode); }
};

// Opening /dev/stdout afresh would fail on a socket, and on a file would overwrite what the traced
// command printed. So a link in /proc/self/fd stands for the descriptor itself.
std::optional<int> own_descriptor(const fs::path& link) {
  std::error_code ignored;
  if (!fs::equivalent(link.parent_path(), "/proc/self/fd", ignored)) return std::nullopt;
  const std::string name = link.filename();
  int descriptor = -1;
  std::from_chars(name.data(), name.data() + name.size(), descriptor);
  return descriptor;
}

Target resolve(const std::string& path) {
  Target target{path, std::nullopt, std::nullopt};
  if (path == "-") {
    target.descriptor = STDOUT_FILENO;
    return target;
  }
  // The kernel walks the links first, and refuses loops and those barred by fs.protected_symlinks.
  if (struct stat status{}; ::stat(path.c_str(), &status) == 0) {
    if (S_ISDIR(status.st_mode)) fail(EISDIR);
    target.existing = status;
  } else if (errno != ENOENT || path.empty()) {
    fail();
  }
  while (fs::is_symlink(target.path)) {
    target.descriptor = own_descriptor(target.path);
    if (target.descriptor) return target;
    target.path = target.path.parent_path() / fs::read_symlink(target.path);
  }
  if (target.existing && ::faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0) fail();
  return target;
}

void write_all(int descriptor, std::string_view content) {
  while (!content.empty()) {
    const ssize_t written = ::write(descriptor, content.data(), content.size());
    if (written >= 0) {
      content.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN) {
      // The traced command shares standard output, and may have made it non-blocking.
      pollfd writable{descriptor, POLLOUT, 0};
      ::poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      fail();
    }
  }
}

// A new file beside the target, which vanishes unless it is committed.
class Replacement {
 public:
  explicit Replacement(const Target& target)
      : target_(target.path),
        path_(target_.parent_path() / fmt::format(".spillway-{:08x}", std::random_device()())),
        file_(::open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
    if (!file_) fail();
    if (target.existing) {
      // Best effort: only root may give a file away, and some file systems have no modes.
      std::ignore = ::fchown(file_.get(), target.existing->st_uid, target.existing->st_gid);
      std::ignore = ::fchmod(file_.get(), target.existing->st_mode & ACCESSPERMS);
    }
  }
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement() {
    if (!committed_) ::unlink(path_.c_str());
  }

  void commit(std::string_view content) {
    write_all(file_.get(), content);
    if (::fsync(file_.get()) != 0 || ::rename(path_.c_str(), target_.c_str()) != 0) fail();
    committed_ = true;
  }

 private:
  fs::path target_;
  fs::path path_;
  Descriptor file_;
  bool committed_ = false;
};

}  // namespace

void write_file_atomically(const std::string& path, std::string_view content) {
  try {
    const Target target = resolve(path);
    if (target.descriptor) {
      write_all(*target.descriptor, content);
    } else if (target.is_stream()) {
      const Descriptor stream(::open(path.c_str(), O_WRONLY | O_NOCTTY | O_CLOEXEC));
      if (!stream) fail();
      write_all(stream.get(), content);
    } else {
      Replacement(target).commit(content);
    }
  } catch (const std::system_error& error) {
    throw explain(path, error.code());
  }
}

void check_writable(const std::string& path) {
  try {
    const Target target = resolve(path);
    if (target.descriptor) {
      const int flags = ::fcntl(*target.descriptor, F_GETFL);
      if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY) fail(EBADF);
    } else if (!target.is_stream()) {  // opening and closing a FIFO would send its reader away
      const Replacement trial(target);
    }
  } catch (const std::system_error& error) {
    throw explain(path, error.code());
  }
}

}  // namespace spillway
