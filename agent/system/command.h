#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/system/user.h"

namespace spillway {

// A child process that is held before exec, so that it can be put in scope before it does anything.
//
// The child gets the descriptors, signal mask and ignored signals that this program was started
// with. While held it makes no monitored call, and it ends with this object or this process. Once
// started it outlives both.
class Command {
 public:
  // Forks, so call it before any thread exists.
  explicit Command(std::vector<std::string> argv, const std::optional<User>& user = std::nullopt);
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  ~Command();

  pid_t pid() const { return pid_; }

  // Lets the child exec, searching PATH.
  void start();

  // Does nothing once poll() has returned a status, as the id may have been reused.
  void signal(int number);

  // Never blocks. Once the child has ended, gives its status as a shell would: the exit code, 128
  // plus the signal, or 127 (not found) or 126 (not runnable) with one line on standard error.
  std::optional<int> poll();

 private:
  struct Latch;
  struct Unmap {
    void operator()(Latch* latch) const;
  };

  std::string name_;
  std::unique_ptr<Latch, Unmap> latch_;
  pid_t pid_ = -1;
  std::optional<int> status_;
};

}  // namespace spillway
