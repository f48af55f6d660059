#pragma once

#include <sys/types.h>

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/system/command.h"
#include "agent/system/descriptor.h"
#include "filter/scope.h"

namespace spillway {

// What the command line asks to trace: exactly one of a command, a process, a cgroup and the host.
struct ScopeRequest {
  std::vector<std::string> command;
  std::optional<User> user;  // the command's
  std::optional<pid_t> pid;
  std::optional<std::string> cgroup;
  bool host = false;
};

// What is being traced, and with the agent's signals, what says when to stop.
// Construct it before any thread: it forks the command and blocks the signals.
class Subject {
 public:
  using Clock = std::chrono::steady_clock;

  Subject(const ScopeRequest& request, const std::string& host_root);

  const Scope& scope() const { return scope_; }

  // Lets the command run.
  void start();

  // Sleeps until then, or until there is an exit status.
  void wait_until(Clock::time_point deadline);

  // The agent's own, once it is time to stop.
  std::optional<int> exit_status() const { return exit_status_; }
  bool take_reload_request() { return std::exchange(reload_requested_, false); }

 private:
  void read_signal();

  std::unique_ptr<Command> command_;
  Scope scope_;
  Descriptor process_;  // a pidfd
  Descriptor signals_;
  bool reload_requested_ = false;
  std::optional<int> exit_status_;

  int forwarded_signal_ = 0;
  Clock::time_point give_up_at_ = Clock::time_point::max();
};

}  // namespace spillway
