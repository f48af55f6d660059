#include "filter/syscalls.h"

#include <linux/net.h>
#include <sys/syscall.h>

#include <utility>

#include "filter/libscap.h"

namespace spillway {
namespace {

// What a kept call costs the agent, where a read costs 1. They need only be near the truth: the
// Load Manager measures the cost of the mix.
constexpr __u8 kDescriptorCost = 2;
constexpr __u8 kProcessCost = 8;

constexpr gate_syscall io(gate_shape shape, gate_peer peer = GATE_PEER_NONE) {
  return {static_cast<__u8>(shape), 1, 0, GATE_NO_ARG, static_cast<__u8>(peer), {}};
}

constexpr gate_syscall transfer(__u8 from_arg, __u8 to_arg) {
  return {GATE_TRANSFER, 1, from_arg, to_arg, GATE_PEER_NONE, {}};
}

constexpr gate_syscall lifecycle(gate_shape shape, __u8 cost, __u8 fd_arg = GATE_NO_ARG) {
  return {static_cast<__u8>(shape), cost, fd_arg, GATE_NO_ARG, GATE_PEER_NONE, {}};
}

// scripts/build-libs.sh names the probe's program for each.
constexpr auto kMonitored = std::to_array<MonitoredSyscall>({
    {SYS_read, io(GATE_READ)},
    {SYS_pread64, io(GATE_READ)},
    {SYS_readv, io(GATE_READ)},
    {SYS_preadv, io(GATE_READ)},
    {SYS_preadv2, io(GATE_READ)},
    {SYS_recvfrom, io(GATE_READ, GATE_PEER_ADDRESS)},
    {SYS_recvmsg, io(GATE_READ, GATE_PEER_MESSAGE)},
    {SYS_recvmmsg, io(GATE_READ, GATE_PEER_MESSAGES)},
    {SYS_write, io(GATE_WRITE)},
    {SYS_pwrite64, io(GATE_WRITE)},
    {SYS_writev, io(GATE_WRITE)},
    {SYS_pwritev, io(GATE_WRITE)},
    {SYS_pwritev2, io(GATE_WRITE)},
    {SYS_sendto, io(GATE_WRITE, GATE_PEER_ADDRESS)},
    {SYS_sendmsg, io(GATE_WRITE, GATE_PEER_MESSAGE)},
    {SYS_sendmmsg, io(GATE_WRITE, GATE_PEER_MESSAGES)},
    {SYS_sendfile, transfer(1, 0)},
    {SYS_splice, transfer(0, 2)},
    {SYS_copy_file_range, transfer(0, 2)},
    {SYS_fsync, io(GATE_SYNC)},
    {SYS_fdatasync, io(GATE_SYNC)},

    {SYS_open, lifecycle(GATE_OPEN, kDescriptorCost)},
    {SYS_creat, lifecycle(GATE_OPEN, kDescriptorCost)},
    {SYS_openat, lifecycle(GATE_OPEN, kDescriptorCost, 0)},
    {SYS_openat2, lifecycle(GATE_OPEN, kDescriptorCost, 0)},
    {SYS_open_by_handle_at, lifecycle(GATE_OPEN, kDescriptorCost, 0)},
    {SYS_accept, lifecycle(GATE_ACCEPT, kDescriptorCost, 0)},
    {SYS_accept4, lifecycle(GATE_ACCEPT, kDescriptorCost, 0)},
    {SYS_connect, lifecycle(GATE_CONNECT, kDescriptorCost, 0)},
    {SYS_socket, lifecycle(GATE_CREATE, kDescriptorCost)},
    {SYS_dup, lifecycle(GATE_CREATE, kDescriptorCost, 0)},
    {SYS_dup2, lifecycle(GATE_CREATE, kDescriptorCost, 0)},
    {SYS_dup3, lifecycle(GATE_CREATE, kDescriptorCost, 0)},
    {SYS_eventfd, lifecycle(GATE_CREATE, kDescriptorCost)},
    {SYS_eventfd2, lifecycle(GATE_CREATE, kDescriptorCost)},
    {SYS_memfd_create, lifecycle(GATE_CREATE, kDescriptorCost)},
    {SYS_io_uring_setup, lifecycle(GATE_CREATE, kDescriptorCost)},
    {SYS_close, lifecycle(GATE_CLOSE, 1, 0)},
    {SYS_close_range, lifecycle(GATE_LIFECYCLE, 1)},
    {SYS_fcntl, lifecycle(GATE_LIFECYCLE, 1, 0)},
    {SYS_bind, lifecycle(GATE_LIFECYCLE, kDescriptorCost, 0)},
    {SYS_pipe, lifecycle(GATE_LIFECYCLE, kDescriptorCost)},
    {SYS_pipe2, lifecycle(GATE_LIFECYCLE, kDescriptorCost)},
    {SYS_socketpair, lifecycle(GATE_LIFECYCLE, kDescriptorCost)},
    {SYS_io_uring_enter, lifecycle(GATE_LIFECYCLE, 1, 0)},

    {SYS_chdir, lifecycle(GATE_LIFECYCLE, 1)},
    {SYS_fchdir, lifecycle(GATE_LIFECYCLE, 1, 0)},
    {SYS_prctl, lifecycle(GATE_LIFECYCLE, 1)},
    {SYS_clone, lifecycle(GATE_LIFECYCLE, kProcessCost)},
    {SYS_clone3, lifecycle(GATE_LIFECYCLE, kProcessCost)},
    {SYS_fork, lifecycle(GATE_LIFECYCLE, kProcessCost)},
    {SYS_vfork, lifecycle(GATE_LIFECYCLE, kProcessCost)},
    {SYS_execve, lifecycle(GATE_LIFECYCLE, kProcessCost)},
    {SYS_execveat, lifecycle(GATE_LIFECYCLE, kProcessCost)},
});

constexpr auto kSocketcalls = std::to_array<std::pair<int, int>>({
    {SYS_SOCKET, SYS_socket},
    {SYS_BIND, SYS_bind},
    {SYS_CONNECT, SYS_connect},
    {SYS_ACCEPT, SYS_accept},
    {SYS_ACCEPT4, SYS_accept4},
    {SYS_SOCKETPAIR, SYS_socketpair},
    {SYS_SEND, SYS_write},
    {SYS_RECV, SYS_read},
    {SYS_SENDTO, SYS_sendto},
    {SYS_RECVFROM, SYS_recvfrom},
    {SYS_SENDMSG, SYS_sendmsg},
    {SYS_RECVMSG, SYS_recvmsg},
    {SYS_SENDMMSG, SYS_sendmmsg},
    {SYS_RECVMMSG, SYS_recvmmsg},
});

// The 32-bit syscalls that Falco's own table has no equivalent for.
constexpr int kCompatSocketcall = 102;
constexpr int kCompatRecvmmsgTime64 = 417;

}  // namespace

std::span<const MonitoredSyscall> monitored_syscalls() { return kMonitored; }

SyscallTables make_syscall_tables() {
  SyscallTables tables;
  for (const auto& [number, traits] : kMonitored) tables.native.at(number) = traits;

  // The table's unused entries are 0, which is also the number of read.
  constexpr std::size_t kCompatRead = 3;
  for (std::size_t number = 0; number < tables.compat.size(); ++number) {
    const int native = g_ia32_64_map[number];
    if (native > 0 || number == kCompatRead) tables.compat[number] = tables.native.at(native);
  }
  tables.compat[kCompatSocketcall].shape = GATE_SOCKETCALL;
  tables.compat[kCompatRecvmmsgTime64] = tables.native[SYS_recvmmsg];
  for (const auto& [call, native] : kSocketcalls) {
    tables.socketcall.at(call) = tables.native.at(native);
  }
  return tables;
}

}  // namespace spillway
