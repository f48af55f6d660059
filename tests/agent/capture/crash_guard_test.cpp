#include "agent/capture/crash_guard.h"

#include <gtest/gtest.h>

#include <cstdlib>

namespace spillway {
namespace {

using ::testing::ExitedWithCode;

constexpr std::chrono::milliseconds kPatience(20);
constexpr std::chrono::hours kEndlessPatience(1);
constexpr CapturePosition kPosition{.offset = 1234, .events = 56};

int recurse(int depth) {
  const volatile int kept = depth;
  return depth < 0 ? 0 : recurse(depth + 1) + kept;
}

TEST(CrashGuardDeathTest, ACrashEndsInALineAndStatusOne) {
  const CrashGuard guard(kPosition, kEndlessPatience);
  EXPECT_EXIT(std::abort(), ExitedWithCode(1), "crashed with SIGABRT at byte 1234 after 56 events");
  EXPECT_EXIT(recurse(0), ExitedWithCode(1), "crashed with SIGSEGV at byte 1234");
}

TEST(CrashGuardDeathTest, SoDoesAnEndlessLoop) {
  const auto spin = [] {
    const CrashGuard guard(kPosition, kPatience);
    for (const volatile bool forever = true; forever;) continue;
  };
  EXPECT_EXIT(spin(), ExitedWithCode(1), "got stuck at byte 1234 after 56 events");
}

TEST(CrashGuardDeathTest, ProgressIsNoLoop) {
  const auto advance = [] {
    CapturePosition position;
    const CrashGuard guard(position, kEndlessPatience);
    for (; position.offset < 5; ++position.offset) (void)std::raise(SIGVTALRM);
    std::_Exit(0);
  };
  EXPECT_EXIT(advance(), ExitedWithCode(0), "");
}

TEST(CrashGuardDeathTest, ItLeavesOtherCrashesAlone) {
  { const CrashGuard guard(kPosition, kEndlessPatience); }
  EXPECT_EXIT(std::abort(), ::testing::KilledBySignal(SIGABRT), "");
}

}  // namespace
}  // namespace spillway
