#include <gtest/gtest.h>

#include <cerrno>
#include <limits>

#include "tests/filter/fakes.h"

namespace spillway {
namespace {

using enum Direction;
using enum Kind;

class LsFilterTest : public testing::Test {
 protected:
  // Events are 50 microseconds apart.
  bool send(int type, const std::vector<std::int64_t>& parameters, std::uint16_t bytes = 8) {
    return filter_.admit(Event(type, 7, now_ns_ += 50'000, parameters, bytes).header());
  }

  bool call(int enter_type, const std::vector<std::int64_t>& fds, std::int64_t result) {
    send(enter_type, fds);
    return send(enter_type + 1, {result});
  }

  IoTotals io(Kind kind, Direction direction) { return threads_.settle().io(kind, direction); }
  CallCounts calls() { return threads_.settle().calls; }

  FakeThreads threads_;
  LsFilter filter_{threads_, 1};
  std::uint64_t now_ns_ = 0;
};

TEST_F(LsFilterTest, AKeptCallStandsForThoseShedBeforeIt) {
  threads_.process->drop_probability = 1;
  EXPECT_TRUE(call(PPME_SYSCALL_WRITE_E, {kNetFd}, 1)) << "the first of its route";
  for (int i = 0; i < 4; ++i) EXPECT_FALSE(call(PPME_SYSCALL_WRITE_E, {kNetFd}, 999));
  EXPECT_FALSE(filter_.kept_exit());
  threads_.process->drop_probability = 0;
  ASSERT_TRUE(call(PPME_SYSCALL_WRITE_E, {kNetFd}, 10));
  EXPECT_EQ(filter_.kept_exit()->weight, 5);
  EXPECT_EQ(filter_.kept_exit()->fds, (std::array<std::int64_t, 2>{-1, kNetFd}));
  EXPECT_EQ(io(kNet, kWrite).bytes, 51);
  EXPECT_EQ(io(kNet, kWrite).durations[2], 6);
}

TEST_F(LsFilterTest, AnAllowanceTamesASuddenFloodForOneWindow) {
  threads_.process->allowance_calls = 100;
  for (int i = 0; i < 10000; ++i) call(PPME_SYSCALL_READ_E, {kFileFd}, 1);
  EXPECT_NEAR(filter_.kept_io_calls(), 2 * 100, 25);
  filter_.next_window();
  for (int i = 0; i < 100; ++i) EXPECT_TRUE(call(PPME_SYSCALL_READ_E, {kFileFd}, 1));
}

TEST_F(LsFilterTest, TheFirstCallsOfAWindowAreSureWhateverThePlan) {
  threads_.process->drop_probability = 1;
  threads_.process->sure_calls = 3;
  for (int window = 0; window < 2; ++window) {
    for (int i = 0; i < 10; ++i) EXPECT_EQ(call(PPME_SYSCALL_READ_E, {kFileFd}, 1), i < 3);
    filter_.next_window();
  }
}

TEST_F(LsFilterTest, RetriesAreCallsButNeitherOperationsNorErrors) {
  for (const int error : {EAGAIN, EINPROGRESS, 512, 516, EPIPE}) {
    call(PPME_SYSCALL_WRITE_E, {kNetFd}, -error);
  }
  EXPECT_EQ(calls().kept, 5);
  EXPECT_EQ(io(kNet, kWrite).operations, 1);
  EXPECT_EQ(io(kNet, kWrite).errors, 1);
  EXPECT_EQ(io(kNet, kWrite).bytes, 0);
}

TEST_F(LsFilterTest, AnUnpairedExitIsKeptAndTakesNoTime) {
  threads_.process->drop_probability = 1;
  call(PPME_SYSCALL_WRITE_E, {kPipeFd}, 1);
  EXPECT_FALSE(send(PPME_SYSCALL_WRITE_E, {kPipeFd}));  // its exit is lost
  EXPECT_TRUE(send(PPME_SYSCALL_READ_X, {20, 0, kFileFd}));
  EXPECT_TRUE(send(PPME_SYSCALL_WRITEV_X, {30}));
  EXPECT_EQ(io(kFile, kRead).bytes, 20);
  EXPECT_EQ(io(kFile, kRead).seconds, 0);
  EXPECT_EQ(io(kOther, kWrite).bytes, 30);
  EXPECT_EQ(io(kIpc, kWrite).bytes, 1);
}

TEST_F(LsFilterTest, TransfersCreditBothDescriptors) {
  call(PPME_SYSCALL_SENDFILE_E, {kNetFd, kFileFd}, 1);
  call(PPME_SYSCALL_SPLICE_E, {kNetFd, kPipeFd}, 20);
  call(PPME_SYSCALL_COPY_FILE_RANGE_E, {kFileFd}, 300);
  EXPECT_EQ(calls().kept, 3);
  EXPECT_EQ(io(kFile, kRead).bytes, 301);
  EXPECT_EQ(io(kFile, kWrite).bytes, 300);
  EXPECT_EQ(io(kNet, kRead).bytes, 20);
  EXPECT_EQ(io(kNet, kWrite).bytes, 1);
  EXPECT_EQ(io(kIpc, kWrite).bytes, 20);
}

TEST_F(LsFilterTest, ManyMessagesAreOneOperation) {
  threads_.process->drop_probability = 1;
  for (const int type : {PPME_SOCKET_SENDMMSG_E, PPME_SOCKET_RECVMMSG_E}) {
    EXPECT_TRUE(send(type, {}));
    for (const std::int64_t bytes : {1, 20, 300}) {
      ASSERT_TRUE(send(type + 1, {bytes, kNetFd}));
      EXPECT_EQ(filter_.kept_exit()->is_operation, bytes == 1);
    }
  }
  EXPECT_EQ(calls().offered(), 2);
  for (const Direction direction : kDirections) {
    EXPECT_EQ(io(kNet, direction).bytes, 321);
    EXPECT_EQ(io(kNet, direction).operations, 1);
  }
}

TEST_F(LsFilterTest, AnAbsurdMessageSizeDoesNotMakeBytesFall) {
  filter_.set_sampling_ratio(2, 0);
  send(PPME_SOCKET_SENDMMSG_X, {std::numeric_limits<std::int64_t>::max(), kNetFd});
  EXPECT_GT(io(kNet, kWrite).bytes, 0);
}

TEST_F(LsFilterTest, ScalesEachCallByTheSamplingRatioOfItsTime) {
  filter_.set_sampling_ratio(2, 0);
  filter_.set_sampling_ratio(8, 150'000);
  call(PPME_SYSCALL_READ_E, {kFileFd}, 1);
  call(PPME_SYSCALL_READ_E, {kFileFd}, 10);
  call(PPME_SYSCALL_CLOSE_E, {kFileFd}, 0);  // which Falco never samples
  EXPECT_EQ(io(kFile, kRead).bytes, 82);
  EXPECT_EQ(calls().kept, 3);
  EXPECT_EQ(calls().shed, 8);
}

TEST_F(LsFilterTest, LooksADescriptorUpAgainAfterALifecycleCall) {
  call(PPME_SYSCALL_READ_E, {kFileFd}, 1);
  call(PPME_SYSCALL_DUP2_E, {kNetFd}, kFileFd);
  threads_.kinds[kFileFd] = kNet;
  call(PPME_SYSCALL_READ_E, {kFileFd}, 20);
  EXPECT_EQ(io(kFile, kRead).bytes, 1);
  EXPECT_EQ(io(kNet, kRead).bytes, 20);
}

TEST_F(LsFilterTest, CountsOnlyTheMonitoredAmongGenericEvents) {
  for (const int syscall : {PPM_SC_FSYNC, PPM_SC_GETPID, PPM_SC_CLOSE_RANGE}) {
    EXPECT_TRUE(send(PPME_GENERIC_E, {syscall}, 2));
    EXPECT_TRUE(send(PPME_GENERIC_X, {syscall}, 2));
  }
  EXPECT_EQ(calls().offered(), 2);
  EXPECT_EQ(threads_.totals->syncs, 1);
  EXPECT_DOUBLE_EQ(threads_.totals->sync_seconds, 50e-6);
}

TEST_F(LsFilterTest, MalformedEventsPassAndCreditNoBytes) {
  EXPECT_TRUE(send(0xfffe, {1}));
  for (int type = 0; type < PPM_EVENT_MAX; ++type) {
    Event overlong(type, 7, 0, {kFileFd, kFileFd});
    overlong.set_length(0, 0xffff);
    Event overcounted(type, 7, 0, {kFileFd});
    overcounted.header().nparams = 0xffffffff;
    Event cut(type, 7, 0, {kFileFd});
    --cut.header().len;
    for (Event* event : {&overlong, &overcounted, &cut}) {
      EXPECT_TRUE(filter_.admit(event->header())) << type;
    }
  }
  for (const IoTotals& channel : threads_.settle().io.values) EXPECT_EQ(channel.bytes, 0);
}

}  // namespace
}  // namespace spillway
