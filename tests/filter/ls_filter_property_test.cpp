#include <gtest/gtest.h>

#include <cerrno>
#include <random>

#include "filter/probe.h"
#include "tests/filter/fakes.h"

namespace spillway {
namespace {

using enum Direction;
using enum Kind;

// Interleaves the calls of many threads at random, passes them through a ring that may be full,
// and keeps the truth.
class RandomStream {
 public:
  explicit RandomStream(std::uint64_t seed) : filter_(threads, seed), random_(seed) {}

  void run(int events) {
    for (int i = 0; i < events; ++i) advance(random_() % in_flight_.size());
  }

  void end_calls() {
    for (std::size_t thread = 0; thread < in_flight_.size(); ++thread) {
      if (in_flight_[thread]) advance(thread);
    }
  }

  const Totals& finish() {
    end_calls();
    threads.totals->calls.lost = calls_in(lost_events_);
    return threads.settle();
  }

  void change_plan() {
    threads.process->drop_probability = static_cast<double>(random_() % 5) / 4;
    threads.process->allowance_calls = static_cast<double>(random_() % 3000);
    if (random_() % 20 == 0) threads.settle();
  }

  bool one_in(unsigned chances) { return random_() % chances == 0; }

  FakeThreads threads;
  Totals truth;  // its calls are as the filter answered for their enter events
  bool ring_is_full = false;
  std::uint64_t offered_calls = 0;
  int cut_calls = 0;  // by the ring
  int separated_calls = 0;
  int shed_lifecycle_calls = 0;

 private:
  struct Call {
    int type;
    std::int64_t fd;
    std::uint64_t entered_ns;
    std::optional<bool> kept;
  };

  // The filter's answer, unless the event is lost before it.
  std::optional<bool> send(Event event) {
    if (!ring_is_full) return filter_.admit(event.header());
    ++lost_events_;
    return std::nullopt;
  }

  void advance(std::size_t thread) {
    constexpr std::array kTypes{PPME_SYSCALL_READ_E, PPME_SYSCALL_WRITE_E, PPME_SYSCALL_READ_E,
                                PPME_SYSCALL_WRITE_E, PPME_SYSCALL_CLOSE_E};
    const auto tid = static_cast<std::int64_t>(thread) * 8 + 100;  // some collide in its cache
    now_ns_ += 1 + random_() % 1000;
    if (const auto call = std::exchange(in_flight_[thread], std::nullopt)) return exit(tid, *call);
    const int type = kTypes[random_() % kTypes.size()];
    const std::int64_t fd = kFileFd + static_cast<std::int64_t>(random_() % 4);
    const std::optional<bool> kept = send(Event(type, tid, now_ns_, {fd}));
    ++offered_calls;
    ++(!kept ? truth.calls.lost : *kept ? truth.calls.kept : truth.calls.shed);
    in_flight_[thread] = {type, fd, now_ns_, kept};
  }

  void exit(std::int64_t tid, const Call& call) {
    const bool fails = random_() % 20 == 0;
    const std::int64_t result =
        fails ? -EIO : static_cast<std::int64_t>(random_() % 1000) * call.fd;
    const std::optional<bool> kept = send(Event(call.type + 1, tid, now_ns_, {result}));
    cut_calls += kept.has_value() != call.kept.has_value();
    if (!kept || !call.kept) return;
    separated_calls += kept != call.kept;
    if (call.type == PPME_SYSCALL_CLOSE_E) {
      shed_lifecycle_calls += !*kept;
      return;
    }
    truth.io(threads.kind_of(tid, call.fd), call.type == PPME_SYSCALL_READ_E ? kRead : kWrite) +=
        {.bytes = fails ? 0 : static_cast<double>(result),
         .operations = 1,
         .errors = fails ? 1.0 : 0,
         .seconds = static_cast<double>(now_ns_ - call.entered_ns) * 1e-9};
  }

  LsFilter filter_;
  std::mt19937_64 random_;
  std::array<std::optional<Call>, 24> in_flight_;
  std::uint64_t now_ns_ = 0;
  std::uint64_t lost_events_ = 0;
};

TEST(LsFilterProperty, CountsEveryCallAndKeepsPairsTogetherWhileThePlanChanges) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    RandomStream stream(seed);
    for (int plan = 0; plan < 300; ++plan) {
      stream.change_plan();
      stream.run(13);
      if (!stream.one_in(10)) continue;
      stream.end_calls();
      stream.ring_is_full = stream.one_in(3);
    }
    const Totals& totals = stream.finish();
    EXPECT_EQ(stream.separated_calls, 0);
    EXPECT_EQ(stream.shed_lifecycle_calls, 0);
    EXPECT_GT(totals.calls.shed, 100);
    EXPECT_GT(totals.calls.lost, 0);
    EXPECT_EQ(totals.calls.kept + totals.calls.shed + totals.calls.lost, stream.offered_calls);
    EXPECT_EQ(totals.calls.shed, stream.truth.calls.shed);
    EXPECT_EQ(totals.calls.kept, stream.truth.calls.kept);
    for (std::size_t i = 0; i < totals.io.values.size(); ++i) {
      EXPECT_EQ(totals.io.values[i].operations, stream.truth.io.values[i].operations);
      EXPECT_NEAR(totals.io.values[i].seconds, stream.truth.io.values[i].seconds, 1e-12);
    }
  }
}

// Only Falco's probe does this: the gate decides once for both ends of a call.
TEST(LsFilterProperty, ARingThatCutsCallsInTwoMiscountsEachByAtMostAHalf) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    RandomStream stream(seed);
    for (int plan = 0; plan < 300; ++plan) {
      stream.change_plan();
      stream.run(50);
      if (stream.one_in(30)) stream.ring_is_full = !stream.ring_is_full;
    }
    const Totals& totals = stream.finish();
    EXPECT_GT(stream.cut_calls, 0);
    EXPECT_EQ(stream.separated_calls, 0);
    EXPECT_NEAR(totals.calls.offered(), stream.offered_calls, (stream.cut_calls + 1) / 2.0);
  }
}

TEST(LsFilterProperty, IsExactWhenNothingIsShed) {
  RandomStream stream(1);
  stream.run(10000);
  const Totals& totals = stream.finish();
  EXPECT_EQ(totals.calls.shed, 0);
  for (std::size_t i = 0; i < totals.io.values.size(); ++i) {
    EXPECT_EQ(totals.io.values[i].bytes, stream.truth.io.values[i].bytes);
    EXPECT_EQ(totals.io.values[i].errors, stream.truth.io.values[i].errors);
  }
}

TEST(LsFilterProperty, RescalesBytesToNearTheTruth) {
  RandomStream stream(1);
  stream.threads.process->drop_probability = 0.9;
  stream.run(400000);
  const Totals& totals = stream.finish();
  EXPECT_NEAR(totals.calls.shed, 0.9 * stream.threads.process->offered, 1000);
  // Each channel keeps 2,000 calls, for a standard error of 2%.
  for (std::size_t i = 0; i < totals.io.values.size(); ++i) {
    EXPECT_NEAR(totals.io.values[i].bytes / stream.truth.io.values[i].bytes, 1, 0.07);
  }
}

}  // namespace
}  // namespace spillway
