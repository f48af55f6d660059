#pragma once

#include <cstdint>
#include <string>

namespace spillway {

// The end of one kept call, as an operator sees it. Its text is valid UTF-8.
struct KeptEvent {
  std::uint64_t time_ns = 0;  // since the epoch
  std::string syscall;
  std::string program;
  std::string container_id;
  std::int64_t pid = 0;
  std::int64_t tid = 0;
  std::string target;
  std::int64_t result = 0;
  double seconds = 0;
  double weight = 1;
};

}  // namespace spillway
