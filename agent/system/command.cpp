#include "agent/system/command.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <stdexcept>
#include <string_view>
#include <system_error>

#include "agent/system/text.h"

namespace spillway {
namespace {

constexpr int kNotRunnableStatus = 126;
constexpr int kNotFoundStatus = 127;
constexpr int kSignalStatusBase = 128;

// A held child polls for its parent's death. PR_SET_PDEATHSIG would need no polling, but could
// still kill the child between start() and its clearing the request.
constexpr timespec kOrphanCheckInterval{0, 100'000'000};

std::vector<int> open_descriptors() {
  std::vector<int> descriptors;
  DIR* directory = ::opendir("/proc/self/fd");
  if (directory == nullptr) return descriptors;
  while (const dirent* entry = ::readdir(directory)) {
    const std::string_view name = entry->d_name;
    int descriptor = -1;
    std::from_chars(name.data(), name.data() + name.size(), descriptor);
    if (descriptor >= 0 && descriptor != ::dirfd(directory)) descriptors.push_back(descriptor);
  }
  ::closedir(directory);
  return descriptors;
}

// What this program was given by whoever started it.
class Inheritance {
 public:
  Inheritance() noexcept : descriptors_(open_descriptors()) {
    ::pthread_sigmask(SIG_SETMASK, nullptr, &blocked_);
    ::sigemptyset(&ignored_);
    for (int number = 1; number < NSIG; ++number) {
      struct sigaction action {};
      if (::sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN) {
        ::sigaddset(&ignored_, number);
      }
    }
  }

  // For the parent, so that the child need make no call on a descriptor.
  void close_others_on_exec() const {
    for (const int descriptor : open_descriptors()) {
      if (std::find(descriptors_.begin(), descriptors_.end(), descriptor) == descriptors_.end()) {
        ::fcntl(descriptor, F_SETFD, FD_CLOEXEC);
      }
    }
  }

  void restore_signals() const {
    for (int number = 1; number < NSIG; ++number) {
      std::signal(number, ::sigismember(&ignored_, number) == 1 ? SIG_IGN : SIG_DFL);
    }
    ::pthread_sigmask(SIG_SETMASK, &blocked_, nullptr);
  }

 private:
  std::vector<int> descriptors_;
  sigset_t blocked_{};
  sigset_t ignored_{};
};

// Recorded before main() can change any of it.
const Inheritance kInheritance;

// While SIGCHLD is ignored the kernel discards a child's status.
void keep_child_statuses() {
  struct sigaction action {};
  ::sigaction(SIGCHLD, nullptr, &action);
  if (action.sa_handler == SIG_IGN) std::signal(SIGCHLD, SIG_DFL);
}

std::string describe(int error) { return std::generic_category().message(error); }

std::runtime_error cannot_fork(std::string_view name, int error) {
  return std::runtime_error(
      fmt::format("cannot create a process for '{}': {}; raise the limit on processes or memory",
                  printable(name), describe(error)));
}

void report_failed_exec(std::string_view name, int error) {
  fmt::print(
      stderr, "spillway: cannot run '{}': {}; {}\n", printable(name), describe(error),
      error == ENOENT ? "check its spelling and PATH" : "check that it is an executable file");
}

}  // namespace

// Memory that parent and child share. A pipe would add a read and a close to the command's totals.
struct Command::Latch {
  std::atomic<std::uint32_t> released = 0;  // a futex
  std::atomic<int> user_error = 0;
  std::atomic<int> exec_error = 0;

  void release() {
    released = 1;
    ::syscall(SYS_futex, &released, FUTEX_WAKE, 1);
  }

  [[noreturn]] void wait_then_exec(pid_t parent, const std::vector<char*>& arguments) {
    while (released == 0 && ::getppid() == parent) {
      ::syscall(SYS_futex, &released, FUTEX_WAIT, 0, &kOrphanCheckInterval);
    }
    if (released == 0) ::_exit(1);
    if (user_error != 0) ::_exit(kNotRunnableStatus);
    ::execvp(arguments.front(), arguments.data());
    exec_error = errno;
    ::_exit(exec_error == ENOENT ? kNotFoundStatus : kNotRunnableStatus);
  }
};

void Command::Unmap::operator()(Latch* latch) const { ::munmap(latch, sizeof(Latch)); }

Command::Command(std::vector<std::string> argv, const std::optional<User>& user) {
  if (argv.empty()) throw std::invalid_argument("no command to run; name one after --");
  if (user && !user->is_reachable()) {
    throw std::runtime_error(
        fmt::format("cannot run the command as {} without CAP_SETUID and CAP_SETGID; run as root, "
                    "or leave out --user",
                    printable(user->name)));
  }
  name_ = argv.front();
  const std::string base_name = name_.substr(name_.rfind('/') + 1);
  std::vector<char*> arguments;
  arguments.reserve(argv.size() + 1);
  for (std::string& argument : argv) arguments.push_back(argument.data());
  arguments.push_back(nullptr);

  void* shared =
      ::mmap(nullptr, sizeof(Latch), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) throw cannot_fork(name_, errno);
  latch_.reset(new (shared) Latch);

  kInheritance.close_others_on_exec();
  keep_child_statuses();

  // None of our handlers may run in the child before it has removed them.
  sigset_t all;
  sigset_t previous;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &previous);
  const pid_t parent = ::getpid();
  pid_ = ::fork();
  if (pid_ == 0) {
    // The exec itself is a monitored call, and belongs to the command rather than to the agent.
    ::prctl(PR_SET_NAME, base_name.c_str());
    kInheritance.restore_signals();
    if (user && !user->become()) latch_->user_error = errno;
    latch_->wait_then_exec(parent, arguments);
  }
  const int error = errno;
  ::pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  if (pid_ < 0) throw cannot_fork(name_, error);
}

Command::~Command() {
  if (status_) return;
  const bool held = latch_->released == 0;
  if (held) ::kill(pid_, SIGKILL);
  while (::waitpid(pid_, nullptr, held ? 0 : WNOHANG) < 0 && errno == EINTR) {
  }
}

void Command::start() { latch_->release(); }

void Command::signal(int number) {
  if (!status_) ::kill(pid_, number);
}

std::optional<int> Command::poll() {
  if (status_) return status_;
  int status = 0;
  const pid_t ended = ::waitpid(pid_, &status, WNOHANG);
  if (ended < 0) throw std::system_error(errno, std::generic_category(), "waiting for the command");
  if (ended == 0) return std::nullopt;
  status_ = WIFSIGNALED(status) ? kSignalStatusBase + WTERMSIG(status) : WEXITSTATUS(status);
  if (latch_->user_error != 0) {
    fmt::print(stderr, "spillway: cannot run '{}' as that user: {}; check --user\n",
               printable(name_), describe(latch_->user_error));
  }
  if (latch_->exec_error != 0) report_failed_exec(name_, latch_->exec_error);
  return status_;
}

}  // namespace spillway
