#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "audit/file.h"
#include "audit/format.h"

namespace spillway::audit {

std::string file_name(std::uint64_t number);

// The files of a trail. Anything there that is not named NNNNNNNN.trail is ignored.
class Directory {
 public:
  explicit Directory(std::string path) : path_(std::move(path)) {}

  // Creates it if it is missing. The result's path is canonical.
  static Directory prepare(const std::string& path);

  const std::string& path() const { return path_; }
  std::string path_of(std::uint64_t number) const { return path_ + '/' + file_name(number); }

  // Ascending. Beside a writer, it may skip a file that is created meanwhile.
  std::vector<std::uint64_t> list() const;
  std::optional<File> open(std::uint64_t number) const;
  std::uint64_t size_of(std::uint64_t number) const;  // 0 if it is gone

  // Nothing if the file is gone, or its header is damaged or is another file's.
  std::optional<FileHeader> read_header(std::uint64_t number) const;

  // The file appears with its whole header, durably, or not at all.
  File create(const FileHeader& header) const;
  void remove(std::uint64_t number) const;

  // Keeps other writers out while the result is open.
  File lock() const;
  // Takes no lock, so a reader never keeps a writer from starting.
  bool has_writer() const;

 private:
  std::string path_;
};

}  // namespace spillway::audit
