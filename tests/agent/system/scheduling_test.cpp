#include "agent/system/scheduling.h"

#include <gtest/gtest.h>
#include <sched.h>

#include <cstdlib>
#include <ctime>

#include "agent/system/capabilities.h"

namespace spillway {
namespace {

bool is_real_time() { return (sched_getscheduler(0) & ~SCHED_RESET_ON_FORK) == SCHED_FIFO; }

// As a policy plugin might, by mistake.
[[noreturn]] void spin_at_real_time() {
  if (!run_promptly(true) || !is_real_time()) std::_Exit(2);
  while (is_real_time() && std::clock() < 5 * CLOCKS_PER_SEC) continue;
  std::_Exit(is_real_time() ? 1 : 0);
}

TEST(SchedulingDeathTest, AThreadThatNeverSleepsLosesItsRealTimePriority) {
  if (!has_capability(CAP_SYS_NICE)) GTEST_SKIP() << "needs CAP_SYS_NICE";
  EXPECT_EXIT(spin_at_real_time(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace spillway
