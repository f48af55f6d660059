#include <gtest/gtest.h>

#include <thread>

#include "agent/api/mailboxes.h"
#include "tests/threads/numbered.h"

namespace spillway {
namespace {

using namespace std::chrono_literals;

TEST(EventMailbox, DeliversInOrderAndCountsTheRest) {
  constexpr std::int64_t kBatch = 300;
  constexpr std::int64_t kEvents = 100 * kBatch;
  EventMailbox mailbox;
  const std::jthread loop([&] {
    for (std::int64_t next = 0; next < kEvents;) {
      EXPECT_LE(mailbox.room(), EventMailbox::kCapacity);
      std::vector<KeptEvent> events(kBatch - 1);
      for (KeptEvent& event : events) event.result = next++;
      ++next;
      mailbox.deliver(std::move(events), 1);
    }
  });
  std::int64_t last = -1;
  std::uint64_t accounted = 0;
  while (accounted < kEvents) {
    const EventMailbox::Mail mail = mailbox.take({}, 1min);
    ASSERT_FALSE(mail.content.empty());
    EXPECT_LE(mail.content.size(), EventMailbox::kCapacity);
    for (const KeptEvent& event : mail.content) {
      ASSERT_LT(std::exchange(last, event.result), event.result);
    }
    accounted += mail.content.size() + mail.missed;
  }
  EXPECT_EQ(accounted, kEvents);
}

TEST(SnapshotMailbox, KeepsTheNewestAndCountsTheRest) {
  constexpr unsigned kSnapshots = 2000;
  SnapshotMailbox mailbox;
  const std::jthread loop([&] {
    for (unsigned number = 1; number <= kSnapshots; ++number) {
      mailbox.deliver(std::make_shared<Snapshot>(numbered_snapshot(number)));
    }
  });
  for (std::uint64_t accounted = 0; accounted < kSnapshots;) {
    const SnapshotMailbox::Mail mail = mailbox.take({}, 1min);
    ASSERT_TRUE(mail.content);
    accounted += 1 + mail.missed;
    ASSERT_EQ(mail.content->agent.host_cpus, accounted);
  }
}

TEST(SnapshotMailbox, AStopWakesItsReader) {
  SnapshotMailbox mailbox;
  const std::jthread reader(
      [&](const std::stop_token& stop) { EXPECT_FALSE(mailbox.take(stop, 24h).content); });
}

}  // namespace
}  // namespace spillway
