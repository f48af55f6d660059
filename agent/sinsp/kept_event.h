#pragma once

#include <cstdint>
#include <string>
#include <vector>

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

// Receives a stream on the loop's thread, so it must never block.
class EventSink {
 public:
  virtual ~EventSink() = default;

  // How many more events it can take. Asked once a tick; the rest are only counted.
  virtual std::size_t room() = 0;
  // At most once a tick, and only if there is something to tell.
  virtual void deliver(std::vector<KeptEvent> events, std::uint64_t missed) = 0;
};

}  // namespace spillway
