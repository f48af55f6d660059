#include <gmock/gmock.h>

#include <atomic>
#include <numeric>
#include <thread>

#include "agent/loop/mailbox.h"

namespace spillway {
namespace {

constexpr int kCallers = 4;

TEST(LoopMailbox, RunsEachCallOnceOnTheLoopsThread) {
  constexpr int kCalls = 100;
  Mailbox mailbox;
  const std::thread::id loop = std::this_thread::get_id();
  int next_ticket = 0;  // the loop's own, with no lock
  std::vector<int> tickets(kCallers * kCalls);
  std::atomic<int> finished = 0;
  {
    std::vector<std::jthread> callers(kCallers);
    for (int caller = 0; caller < kCallers; ++caller) {
      callers[caller] = std::jthread([&, caller] {
        for (int call = 0; call < kCalls; ++call) {
          tickets[caller * kCalls + call] = mailbox.call([&] {
            EXPECT_EQ(std::this_thread::get_id(), loop);
            return next_ticket++;
          });
        }
        ++finished;
      });
    }
    for (; finished < kCallers; std::this_thread::yield()) mailbox.run_pending();
  }
  std::vector<int> expected(tickets.size());
  std::iota(expected.begin(), expected.end(), 0);
  std::ranges::sort(tickets);
  EXPECT_EQ(tickets, expected);
}

TEST(LoopMailbox, ThrowsOnTheCallersThread) {
  Mailbox mailbox;
  const std::jthread loop([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::yield()) mailbox.run_pending();
  });
  EXPECT_THROW(mailbox.call([]() -> int { throw std::domain_error("refused"); }),
               std::domain_error);
}

TEST(LoopMailbox, AnswersOrRefusesEveryCallWhileItCloses) {
  Mailbox mailbox;
  int runs = 0;
  std::atomic<int> answers = 0;
  {
    const auto call_until_refused = [&] {
      for (;; ++answers) mailbox.call([&] { ++runs; });
    };
    std::vector<std::jthread> callers(kCallers);
    for (std::jthread& caller : callers) {
      caller = std::jthread([&] {
        EXPECT_THAT(call_until_refused,
                    testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("stopping")));
      });
    }
    for (; answers < 100; std::this_thread::yield()) mailbox.run_pending();
    mailbox.run_pending(/*last=*/true);
  }
  EXPECT_EQ(answers, runs);
}

}  // namespace
}  // namespace spillway
