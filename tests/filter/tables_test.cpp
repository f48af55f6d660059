#include <gtest/gtest.h>
#include <linux/net.h>
#include <sys/syscall.h>

#include <bit>
#include <fstream>
#include <iterator>
#include <set>
#include <sstream>

#include "filter/event_roles.h"
#include "filter/libscap.h"
#include "filter/records.h"
#include "filter/syscalls.h"

namespace spillway {
namespace {

std::uint64_t bits(const gate_syscall& traits) { return std::bit_cast<std::uint64_t>(traits); }

TEST(SyscallTables, MapEach32BitNumberToItsNativeCall) {
  const SyscallTables tables = make_syscall_tables();
  // From the kernel's i386 table. 221, 239 and 417 are fcntl64, sendfile64 and recvmmsg_time64.
  const std::vector<std::pair<int, int>> numbers{
      {2, SYS_fork},      {3, SYS_read},       {4, SYS_write},
      {5, SYS_open},      {6, SYS_close},      {11, SYS_execve},
      {118, SYS_fsync},   {145, SYS_readv},    {146, SYS_writev},
      {180, SYS_pread64}, {181, SYS_pwrite64}, {187, SYS_sendfile},
      {221, SYS_fcntl},   {239, SYS_sendfile}, {295, SYS_openat},
      {313, SYS_splice},  {337, SYS_recvmmsg}, {345, SYS_sendmmsg},
      {364, SYS_accept4}, {369, SYS_sendto},   {377, SYS_copy_file_range},
      {378, SYS_preadv2}, {379, SYS_pwritev2}, {417, SYS_recvmmsg}};
  for (const auto& [compat, native] : numbers) {
    EXPECT_NE(tables.compat[compat].shape, GATE_UNMONITORED) << compat;
    EXPECT_EQ(bits(tables.compat[compat]), bits(tables.native[native])) << compat;
  }
}

TEST(SyscallTables, DoNotMistakeUnused32BitNumbersForRead) {
  const SyscallTables tables = make_syscall_tables();
  std::set<int> reads;
  for (int number = 0; number < GATE_SYSCALLS; ++number) {
    if (tables.compat[number].shape == GATE_READ) reads.insert(number);
  }
  EXPECT_EQ(reads, (std::set{3, 145, 180, 333, 337, 371, 372, 378, 417}));
}

TEST(SyscallTables, LookThroughSocketcall) {
  const SyscallTables tables = make_syscall_tables();
  EXPECT_EQ(tables.compat[102].shape, GATE_SOCKETCALL);
  EXPECT_EQ(tables.socketcall[SYS_SEND].shape, GATE_WRITE);
  EXPECT_EQ(bits(tables.socketcall[SYS_RECVMSG]), bits(tables.native[SYS_recvmsg]));
  EXPECT_EQ(tables.socketcall[SYS_LISTEN].shape, GATE_UNMONITORED);
  EXPECT_EQ(tables.socketcall.back().shape, GATE_UNMONITORED) << "the gate clamps to the last";
}

std::set<std::string> programs_in_probe() {
  std::ifstream script(BUILD_LIBS_SCRIPT);
  std::string line;
  while (std::getline(script, line, '(') && !line.ends_with("\nprograms=")) {
  }
  std::getline(script, line, ')');
  std::istringstream words(line);
  return {std::istream_iterator<std::string>(words), {}};
}

TEST(SyscallTables, EveryMonitoredSyscallHasAProgramInTheProbe) {
  const std::set<std::string> programs = programs_in_probe();
  for (const MonitoredSyscall& syscall : monitored_syscalls()) {
    const auto& entry = g_syscall_table[syscall.number];
    const std::string name =
        entry.enter_event_type == PPME_GENERIC_E ? "generic" : scap_get_ppm_sc_name(entry.ppm_sc);
    EXPECT_TRUE(programs.contains(name)) << "add " << name << " to scripts/build-libs.sh";
  }
}

TEST(EventRoles, NameOnlyParametersThatFalcoCallsDescriptors) {
  const std::vector<EventRole> roles = make_event_roles();
  int checked = 0;
  for (std::size_t type = 0; type < roles.size(); ++type) {
    const ppm_event_info& event = scap_get_event_info_table()[type];
    for (const std::int8_t parameter : {roles[type].read_fd, roles[type].write_fd}) {
      if (parameter < 0) continue;
      EXPECT_EQ(event.params[parameter].type, PT_FD) << event.name << ", type " << type;
      ++checked;
    }
  }
  EXPECT_GT(checked, 20);
}

// A record as it lies in the ring.
template <typename Record>
struct WithText {
  Record record{};
  std::array<char, 32> text{};
};

TEST(Records, AreToldFromFalcosEvents) {
  static_assert(offsetof(gate_record, len) == offsetof(ppm_evt_hdr, len));
  gate_record record{.type = PPM_EVENT_MAX - 1};
  const auto* event = reinterpret_cast<const ppm_evt_hdr*>(&record);
  EXPECT_EQ(as_gate_record(*event), nullptr);
  record.type = GATE_CALL_RECORD;
  EXPECT_EQ(as_gate_record(*event), &record);
}

TEST(Records, SplitAThreadsText) {
  const WithText<gate_thread_record> ring{
      {.command_line_bytes = 6, .executable_bytes = 7, .directory_bytes = 4},
      {"ls\0-l\0/bin/ls/tmp"}};
  const ThreadRecord thread(ring.record.header);
  EXPECT_EQ(thread.command_line(), std::string_view("ls\0-l\0", 6));
  EXPECT_EQ(thread.executable(), "/bin/ls");
  EXPECT_EQ(thread.directory(), "/tmp");
}

TEST(Records, ATransferReadsOneDescriptorAndWritesTheOther) {
  WithText<gate_call_record> ring{{.result = 100,
                                   .keep = GATE_KEEP_ALL / 8,
                                   .shape = GATE_TRANSFER,
                                   .descriptors = {{.path_bytes = 3}, {.path_bytes = 4}}},
                                  {"/in/out"}};
  const CallRecord call(ring.record.header);
  ASSERT_EQ(call.transfer_count(), 2);
  EXPECT_EQ(call.transfer(0).path, "/in");
  EXPECT_EQ(call.transfer(0).direction, Direction::kRead);
  EXPECT_EQ(call.transfer(1).path, "/out");
  EXPECT_EQ(call.transfer(1).direction, Direction::kWrite);
  EXPECT_EQ(call.transfer(1).bytes, 100);
  EXPECT_EQ(call.transfer(1).weight, 8);

  ring.record.result = -EIO;
  EXPECT_EQ(call.transfer_count(), 2);
  EXPECT_EQ(call.transfer(0).bytes, 0);
  ring.record.result = -EAGAIN;
  EXPECT_EQ(call.transfer_count(), 0);
  ring.record.result = 3;
  ring.record.shape = GATE_OPEN;
  EXPECT_EQ(call.transfer_count(), 0);
}

TEST(Records, NameTheServersEndOfAConnection) {
  gate_call_record record{.keep = GATE_KEEP_ALL, .shape = GATE_READ};
  gate_descriptor& socket = record.descriptors[0];
  socket = {.kind = GATE_NET,
            .role = GATE_SERVER,
            .ipv6 = 1,
            .local_port = 80,
            .remote_port = 443,
            .local_address = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 192, 0, 2, 1},
            .remote_address = {0x20, 0x01, 0x0d, 0xb8}};
  const CallRecord call(record.header);
  const Endpoint local = call.transfer(0).endpoint.value();
  EXPECT_TRUE(local.is_server);
  EXPECT_FALSE(local.ipv6);
  EXPECT_EQ(local.address, (std::array<std::uint8_t, 16>{192, 0, 2, 1}));
  EXPECT_EQ(local.port, 80);

  socket.role = GATE_CLIENT;
  const Endpoint remote = call.transfer(0).endpoint.value();
  EXPECT_TRUE(remote.ipv6);
  EXPECT_EQ(remote.port, 443);
  socket.remote_port = 0;
  EXPECT_FALSE(call.transfer(0).endpoint);
}

}  // namespace
}  // namespace spillway
