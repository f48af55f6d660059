#include "agent/loop/subject.h"

#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>

namespace spillway {
namespace {

// How long a command may take to end after being told to, before the agent ends without it.
constexpr std::chrono::seconds kGrace{5};
constexpr int kKilledBySignal = 128;

Descriptor take_over_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGHUP, SIGINT, SIGTERM}) sigaddset(&signals, number);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  Descriptor descriptor(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!descriptor) throw std::system_error(errno, std::generic_category(), "cannot watch signals");
  return descriptor;
}

}  // namespace

Subject::Subject(const ScopeRequest& request, const std::string& host_root) {
  if (!request.command.empty()) {
    command_ = std::make_unique<Command>(request.command, request.user);
    scope_ = Scope::process_tree(command_->pid());
  } else if (request.pid) {
    scope_ = Scope::process_tree(*request.pid);
  } else if (request.cgroup) {
    scope_ = Scope::cgroup_subtree(*request.cgroup, host_root);
  } else {
    scope_ = Scope::host();
  }
  if (scope_.kind == GATE_SCOPE_TREE) {
    process_ = Descriptor(static_cast<int>(syscall(SYS_pidfd_open, scope_.pid, 0)));
    if (!process_) {
      throw std::system_error(errno, std::generic_category(), "cannot watch " + scope_.description);
    }
  }
  signals_ = take_over_signals();
}

void Subject::start() {
  if (command_) command_->start();
}

void Subject::wait_until(Clock::time_point deadline) {
  for (Clock::time_point now = Clock::now(); !exit_status_; now = Clock::now()) {
    if (now >= give_up_at_) {
      spdlog::warn("the command is still running, and is no longer traced");
      exit_status_ = kKilledBySignal + forwarded_signal_;
      return;
    }
    const auto left = std::max<std::chrono::nanoseconds>(deadline - now, {}).count();
    const timespec timeout{left / std::nano::den, left % std::nano::den};
    std::array<pollfd, 2> watched{{{signals_.get(), POLLIN, 0}, {process_.get(), POLLIN, 0}}};
    if (ppoll(watched.data(), watched.size(), &timeout, nullptr) == 0) return;
    if (watched[0].revents != 0) read_signal();
    if (watched[1].revents != 0) exit_status_ = command_ ? command_->poll() : 0;
  }
}

void Subject::read_signal() {
  signalfd_siginfo signal{};
  if (read(signals_.get(), &signal, sizeof(signal)) != sizeof(signal)) return;
  const auto number = static_cast<int>(signal.ssi_signo);
  if (number == SIGHUP) {
    reload_requested_ = true;
  } else if (!command_) {
    exit_status_ = 0;
  } else {
    // A terminal's Ctrl-C has reached the command already.
    if (signal.ssi_code != SI_KERNEL) command_->signal(number);
    forwarded_signal_ = number;
    give_up_at_ = std::min(give_up_at_, Clock::now() + kGrace);
  }
}

}  // namespace spillway
