#include "loadmanager/audit_allowance.h"

#include <gtest/gtest.h>

namespace spillway {
namespace {

constexpr double kFull = 1000;
constexpr double kSetPoint = 0.02;
constexpr double kSecondsPerRecord = 1e-6;

// So many processes spend all that they are allowed, for half a minute.
double settle(double allowance, double processes, double set_point = kSetPoint) {
  for (int second = 0; second < 30; ++second) {
    const double records = allowance * processes;
    allowance = next_audit_allowance(allowance, kFull,
                                     {0.001 + records * kSecondsPerRecord, records}, set_point);
  }
  return allowance;
}

TEST(AuditAllowance, StaysFullWhileTheTrailFitsInTheSetPoint) {
  EXPECT_EQ(settle(kFull, 5), kFull);
}

TEST(AuditAllowance, FallsUntilTheTrailFitsAndThenRecovers) {
  const double lowered = settle(kFull, 200);
  EXPECT_LT(200 * lowered * kSecondsPerRecord, 0.7 * kSetPoint);
  EXPECT_GT(200 * lowered * kSecondsPerRecord, 0.6 * kSetPoint);
  EXPECT_EQ(settle(lowered, 1), kFull);
}

TEST(AuditAllowance, HasAFloorAtWhichTheSetPointGivesWay) {
  EXPECT_EQ(settle(kFull, 100'000), kFull / 64);
}

TEST(AuditAllowance, IsNotLoweredForTheCostOfSealing) {
  EXPECT_EQ(settle(kFull, 0.5, 0.001), kFull);
}

}  // namespace
}  // namespace spillway
