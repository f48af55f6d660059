#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace spillway {

// Notices that a file was saved, renamed over, or swapped behind a symlink as Kubernetes does.
// Construct it before first reading the file, so that no change falls between the two.
class FileWatcher {
 public:
  explicit FileWatcher(std::string path);

  // Costs one stat. True once per change, and only when the file is as the previous call found it,
  // so that a half-written file is not read. A missing file is waited for, not reported.
  bool changed();

 private:
  struct Version {
    std::uint64_t device = 0;
    std::uint64_t inode = 0;
    std::int64_t size_bytes = 0;
    std::int64_t changed_seconds = 0;
    std::int64_t changed_nanoseconds = 0;

    bool operator==(const Version&) const = default;
  };

  std::optional<Version> current_version() const;

  std::string path_;
  std::optional<Version> reported_;
  std::optional<Version> previous_;
};

}  // namespace spillway
