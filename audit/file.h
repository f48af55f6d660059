#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "agent/system/descriptor.h"
#include "audit/bytes.h"

namespace spillway::audit {

// Throws a TrailError for errno, with the remedy that suits it.
[[noreturn]] void fail_to(std::string_view action, const std::string& path);

// An open file or directory. Every failure is a TrailError that names it.
class File {
 public:
  static File open(const std::string& path, int flags, mode_t mode = 0600);
  static std::optional<File> open_if_present(const std::string& path, int flags);

  const std::string& path() const { return path_; }
  int descriptor() const { return descriptor_.get(); }
  struct stat status() const;
  std::uint64_t size() const { return static_cast<std::uint64_t>(status().st_size); }

  // False once it has been removed, renamed or replaced.
  bool is_at_its_path() const;

  // Returns the part that was filled, which is short only at the file's end.
  MutableBytes read(std::uint64_t offset, MutableBytes into) const;
  void write(std::uint64_t offset, Bytes bytes) const;
  void truncate(std::uint64_t size) const;
  void sync() const;
  // Takes what has been synced before `offset` out of the page cache.
  void uncache(std::uint64_t offset) const;

  // Takes an exclusive lock for as long as it is open. False if another has it.
  bool try_lock() const;

  // Neither is durable before `sync_parent`.
  void rename_to(const std::string& path);
  void sync_parent() const;

 private:
  File(std::string path, int descriptor) : path_(std::move(path)), descriptor_(descriptor) {}

  std::string path_;
  Descriptor descriptor_;
};

}  // namespace spillway::audit
