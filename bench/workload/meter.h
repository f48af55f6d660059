#pragma once

#include <netinet/in.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "filter/totals.h"

namespace spillway::workload {

using Clock = std::chrono::steady_clock;

inline constexpr std::size_t kMaxFiles = 32;

struct IoTally {
  std::uint64_t bytes = 0;
  std::uint64_t operations = 0;  // failed ones included
  std::uint64_t errors = 0;
  std::chrono::nanoseconds time{0};

  IoTally& operator+=(const IoTally& more);
};

// Plain data, so that a forked worker can hand it back through shared memory.
struct Tally {
  std::uint64_t calls = 0;
  std::uint64_t syncs = 0;
  PerChannel<IoTally> io;
  std::array<std::array<IoTally, kDirections.size()>, kMaxFiles> files{};

  Tally& operator+=(const Tally& more);
};

struct Descriptor {
  int fd = -1;
  Kind kind = Kind::kOther;
  std::optional<std::size_t> file = std::nullopt;  // index into Tally::files
};

// Returns a result that is not negative, and otherwise throws errno.
long checked(long result, const char* what);

// Makes raw syscalls and keeps their truth, by the definitions that the agent reports in.
// The I/O methods return the kernel's result: a count, or a negated errno.
class Meter {
 public:
  // A call that moves no data and must succeed.
  template <typename... Args>
  int call(const char* what, long number, Args... args) {
    ++tally_.calls;
    return static_cast<int>(checked(syscall(number, args...), what));
  }

  // A read or write whose first argument is the descriptor.
  template <typename... Args>
  long io(Direction direction, long number, const Descriptor& on, Args... args) {
    const Outcome outcome = timed(number, on.fd, args...);
    credit(on, direction, outcome);
    return outcome.result;
  }

  // sendfile, splice or copy_file_range; `args` are all of its arguments.
  template <typename... Args>
  long transfer(const Descriptor& from, const Descriptor& to, long number, Args... args) {
    const Outcome outcome = timed(number, args...);
    credit(from, Direction::kRead, outcome);
    credit(to, Direction::kWrite, outcome);
    return outcome.result;
  }

  // sendmmsg or recvmmsg: one operation, however many messages. Returns the bytes moved.
  long messages(Direction direction, const Descriptor& on, mmsghdr* batch, unsigned size);

  // read and write that must move exactly `size` bytes.
  void read(const Descriptor& from, std::size_t size);
  void write(const Descriptor& to, std::size_t size);
  void pread(const Descriptor& from, std::size_t size);
  void pwrite(const Descriptor& to, std::size_t size);

  Descriptor open(const std::string& path, int flags);
  Descriptor socket(int type);
  Descriptor accept(const Descriptor& listener);
  // Binds to a free loopback port and returns it.
  sockaddr_in bind(const Descriptor& socket);
  void connect(const Descriptor& socket, const sockaddr_in& address);
  void close(const Descriptor& descriptor) { call("close", SYS_close, descriptor.fd); }
  void fsync(const Descriptor& file);

  Tally& tally() { return tally_; }
  const Tally& tally() const { return tally_; }
  const std::vector<std::string>& paths() const { return paths_; }

 private:
  struct Outcome {
    long result;
    std::chrono::nanoseconds time;
  };

  template <typename... Args>
  Outcome timed(long number, Args... args) {
    ++tally_.calls;
    const auto start = Clock::now();
    const long result = syscall(number, args...);
    const int error = errno;
    return {result < 0 ? -error : result, Clock::now() - start};
  }

  void credit(const Descriptor& on, Direction direction, const Outcome& outcome);

  Tally tally_;
  std::vector<std::string> paths_;
};

// The most that one call of Meter::read, write, pread or pwrite can move.
inline constexpr std::size_t kMaxCallBytes = 4 << 20;

// Throws unless a call had the result that the workload was written for.
void expect(long result, long expected, const char* what);

}  // namespace spillway::workload
