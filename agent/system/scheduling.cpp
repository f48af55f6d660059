#include "agent/system/scheduling.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

namespace spillway {
namespace {

constexpr rlim_t kMostRealTimeMicroseconds = 250'000;

void leave_real_time(int /*signal*/ = 0) {
  const int error = errno;
  const sched_param ordinary{.sched_priority = 0};
  sched_setscheduler(getpid(), SCHED_OTHER | SCHED_RESET_ON_FORK, &ordinary);
  errno = error;
}

// The kernel sends SIGXCPU to a real-time thread that runs for this long without sleeping.
bool limit_real_time() {
  struct sigaction action {};
  action.sa_handler = leave_real_time;
  action.sa_flags = SA_RESTART;
  rlimit limit{};
  getrlimit(RLIMIT_RTTIME, &limit);
  limit.rlim_cur = std::min(limit.rlim_max / 2, kMostRealTimeMicroseconds);
  return sigaction(SIGXCPU, &action, nullptr) == 0 && setrlimit(RLIMIT_RTTIME, &limit) == 0;
}

}  // namespace

bool run_promptly(bool bounded) {
  // The threads that it starts must not inherit this.
  const sched_param real_time{.sched_priority = 1};
  if (bounded && limit_real_time() &&
      sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &real_time) == 0) {
    return true;
  }
  leave_real_time();
  return setpriority(PRIO_PROCESS, 0, PRIO_MIN) == 0;
}

}  // namespace spillway
