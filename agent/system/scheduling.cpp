#include "agent/system/scheduling.h"

#include <sched.h>
#include <sys/resource.h>

namespace spillway {

bool run_promptly(bool bounded) {
  // The threads that it starts must not inherit this.
  const sched_param real_time{.sched_priority = 1};
  if (bounded && sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &real_time) == 0) {
    return true;
  }
  const sched_param ordinary{.sched_priority = 0};
  sched_setscheduler(0, SCHED_OTHER | SCHED_RESET_ON_FORK, &ordinary);
  return setpriority(PRIO_PROCESS, 0, PRIO_MIN) == 0;
}

}  // namespace spillway
