#include "agent/capture/input.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "agent/capture/errors.h"

namespace spillway {
namespace {

Descriptor open_input(const std::string& path) {
  // /dev/stdin cannot be opened if it is a socket, or a pipe that another user made.
  if (path == "-" || path == "/dev/stdin") {
    Descriptor input(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0));
    if (!input || (fcntl(input.get(), F_GETFL) & O_ACCMODE) == O_WRONLY) {
      throw CaptureRefusal("it is closed; pipe a capture in, or name a file");
    }
    return input;
  }
  Descriptor input(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  if (input) return input;
  if (errno == ENOENT) throw CaptureRefusal("there is no such file; check the path");
  if (errno == EACCES) {
    throw CaptureRefusal("permission denied; make it readable, or pipe it in with sudo cat");
  }
  throw CaptureRefusal(fmt::format("it cannot be opened ({})", std::strerror(errno)));
}

// From `offset`, or from wherever a pipe is if that is negative.
std::size_t read_some(int fd, off_t offset, std::span<char> buffer) {
  while (true) {
    const ssize_t got = offset < 0 ? read(fd, buffer.data(), buffer.size())
                                   : pread(fd, buffer.data(), buffer.size(), offset);
    if (got >= 0) return static_cast<std::size_t>(got);
    if (errno == EAGAIN) {  // whoever made the pipe left it non-blocking
      pollfd readable{.fd = fd, .events = POLLIN, .revents = 0};
      poll(&readable, 1, -1);
    } else if (errno != EINTR) {
      throw CaptureDamage(fmt::format("it cannot be read ({})", std::strerror(errno)));
    }
  }
}

}  // namespace

CaptureInput::CaptureInput(const std::string& path, bool reread, std::string spool_directory)
    : input_(open_input(path)), spool_directory_(std::move(spool_directory)) {
  struct stat status {};
  fstat(input_.get(), &status);
  if (S_ISDIR(status.st_mode)) throw CaptureRefusal("it is a directory; name a .scap file in it");
  if (isatty(input_.get()))
    throw CaptureRefusal("it is a terminal; pipe a capture in, or name a file");
  if (S_ISREG(status.st_mode)) start_ = lseek(input_.get(), 0, SEEK_CUR);
  if (reread && start_ < 0) open_spool();
}

ByteSource CaptureInput::from_start() {
  return [this, offset = off_t{0}](std::span<char> buffer) mutable {
    const std::size_t got = read_at(offset, buffer);
    offset += static_cast<off_t>(got);
    return got;
  };
}

// A pipe is copied as it is read and not beforehand, so one that holds no capture is refused at
// its first bytes, however long it is.
std::size_t CaptureInput::read_at(off_t offset, std::span<char> buffer) {
  if (start_ >= 0) return read_some(input_.get(), start_ + offset, buffer);
  if (offset < spooled_) return read_some(spool_.get(), offset, buffer);
  const std::size_t got = read_some(input_.get(), -1, buffer);
  if (spool_) spool(buffer.first(got));
  return got;
}

void CaptureInput::open_spool() {
  std::string name = spool_directory_ + "/spillway-XXXXXX";
  spool_ = Descriptor(mkostemp(name.data(), O_CLOEXEC));
  if (!spool_) fail_to_spool();
  unlink(name.c_str());
}

void CaptureInput::spool(std::span<const char> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(spool_.get(), bytes.data(), bytes.size());
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) fail_to_spool();
    bytes = bytes.subspan(static_cast<std::size_t>(written));
    spooled_ += written;
  }
}

void CaptureInput::fail_to_spool() const {
  throw CaptureRefusal(
      fmt::format("--keep reads it twice, and a copy cannot be kept in {} ({}); set TMPDIR to a "
                  "directory with room, or name a file",
                  spool_directory_, std::strerror(errno)));
}

}  // namespace spillway
