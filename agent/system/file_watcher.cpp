#include "agent/system/file_watcher.h"

#include <sys/stat.h>

#include <utility>

namespace spillway {

FileWatcher::FileWatcher(std::string path)
    : path_(std::move(path)), reported_(current_version()), previous_(reported_) {}

bool FileWatcher::changed() {
  const std::optional<Version> current = current_version();
  const bool stable = std::exchange(previous_, current) == current;
  if (!current || !stable || current == reported_) return false;
  reported_ = current;
  return true;
}

std::optional<FileWatcher::Version> FileWatcher::current_version() const {
  struct stat status {};
  if (::stat(path_.c_str(), &status) != 0) return std::nullopt;
  // Writing to a pipe (--config /dev/stdin) moves its times, but there is nothing to read again.
  if (!S_ISREG(status.st_mode)) return std::nullopt;
  // ctime, because `cp -p` and rsync can put the old mtime back.
  return Version{status.st_dev, status.st_ino, status.st_size, status.st_ctim.tv_sec,
                 status.st_ctim.tv_nsec};
}

}  // namespace spillway
