#include <atomic>
#include <thread>

#include "tests/audit/scratch_trail.h"

namespace spillway::audit {
namespace {

using TrailThreads = TrailTest;

TEST_F(TrailThreads, AnswersAndVerifyingHoldBesideAWriterThatRotates) {
  const auto writer = start();
  std::atomic<int> answers = 0;
  std::atomic<int> passes = 0;
  std::atomic<bool> done = false;

  const auto challenger = [&] {
    for (std::optional<v1::AuditHead> head; !done; ++answers) {
      EXPECT_NO_THROW(head = challenge(*writer, head));
    }
  };
  const std::jthread first(challenger);
  const std::jthread second(challenger);
  const std::jthread verifier([&] {
    for (; !done; ++passes) {
      // The writer may rotate the head away meanwhile, and that alone is then the fault.
      TrailReport report;
      EXPECT_NO_THROW(report = verify({challenge(*writer)}));
      EXPECT_THAT(report.faults, testing::SizeIs(report.heads_rotated_away));
    }
  });

  EXPECT_NO_THROW({
    while (written < 400 || answers < 100 || passes < 10) add_block(*writer, 20'000);
  });
  done = true;
}

}  // namespace
}  // namespace spillway::audit
