#pragma once

#include <array>
#include <span>

#include "filter/bpf/gate.h"

namespace spillway {

struct MonitoredSyscall {
  int number;  // on x86-64
  gate_syscall traits;
};

// Every syscall that counts as a call.
std::span<const MonitoredSyscall> monitored_syscalls();

// The same, by number, as the gate looks them up.
struct SyscallTables {
  std::array<gate_syscall, GATE_SYSCALLS> native{};
  std::array<gate_syscall, GATE_SYSCALLS> compat{};
  std::array<gate_syscall, GATE_SOCKETCALLS> socketcall{};
};

SyscallTables make_syscall_tables();

}  // namespace spillway
