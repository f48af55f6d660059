#pragma once

#include <sys/types.h>

#include <string>

#include "agent/capture/stream.h"
#include "agent/system/descriptor.h"

namespace spillway {

// The file or pipe that a capture comes from. "-" is standard input.
class CaptureInput {
 public:
  // If it is to be `reread`, what a pipe gives is copied to a file without a name in
  // `spool_directory`. Throws CaptureRefusal, as do its sources if that copy fails.
  CaptureInput(const std::string& path, bool reread, std::string spool_directory);

  // Each source must be done with before the next is made.
  ByteSource from_start();

 private:
  std::size_t read_at(off_t offset, std::span<char> buffer);
  void open_spool();
  void spool(std::span<const char> bytes);
  [[noreturn]] void fail_to_spool() const;

  Descriptor input_;
  off_t start_ = -1;  // negative for a pipe
  std::string spool_directory_;
  Descriptor spool_;
  off_t spooled_ = 0;
};

}  // namespace spillway
