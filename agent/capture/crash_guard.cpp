#include "agent/capture/crash_guard.h"

#include <fmt/format.h>
#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <limits>

namespace spillway {
namespace {

constexpr std::size_t kStackBytes = 256 * 1024;

const CapturePosition* watched = nullptr;
std::uint64_t offset_at_last_alarm = 0;

// The heap may be ruined, so this allocates nothing.
void on_signal(int number) {
  const bool is_alarm = number == SIGVTALRM;
  if (is_alarm && std::exchange(offset_at_last_alarm, watched->offset) != watched->offset) return;
  std::array<char, 256> line{};
  const char* end =
      fmt::format_to_n(line.data(), line.size(),
                       "spillway: the parser {}{} at byte {}{} after {} events; the capture is "
                       "probably corrupt, so replay only what comes before that byte\n",
                       is_alarm ? "got stuck" : "crashed with SIG",
                       is_alarm ? "" : sigabbrev_np(number), watched->offset,
                       watched->unzipped ? " (unzipped)" : "", watched->events)
          .out;
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line.data(), end - line.data());
  _exit(EXIT_FAILURE);
}

// It counts CPU time, so waiting for a pipe is no hang.
void set_alarm(std::chrono::microseconds period) {
  const timeval time{.tv_sec = period.count() / 1'000'000, .tv_usec = period.count() % 1'000'000};
  const itimerval timer{.it_interval = time, .it_value = time};
  setitimer(ITIMER_VIRTUAL, &timer, nullptr);
}

}  // namespace

CrashGuard::CrashGuard(const CapturePosition& position, std::chrono::milliseconds patience)
    : stack_(kStackBytes) {
  watched = &position;
  offset_at_last_alarm = std::numeric_limits<std::uint64_t>::max();
  const stack_t stack{.ss_sp = stack_.data(), .ss_flags = 0, .ss_size = stack_.size()};
  sigaltstack(&stack, &earlier_stack_);
  struct sigaction action {};
  action.sa_handler = on_signal;
  action.sa_flags = SA_ONSTACK | SA_RESTART;
  for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGVTALRM}) {
    struct sigaction earlier {};
    sigaction(number, &action, &earlier);
    earlier_actions_.emplace_back(number, earlier);
  }
  set_alarm(patience);
}

CrashGuard::~CrashGuard() {
  set_alarm({});
  for (const auto& [number, action] : earlier_actions_) sigaction(number, &action, nullptr);
  sigaltstack(&earlier_stack_, nullptr);
}

}  // namespace spillway
