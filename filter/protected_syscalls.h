#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>

#include "filter/bpf/audit.h"

namespace spillway {

struct ProtectedSyscall {
  static constexpr int kAbsent = -1;

  std::string_view set;  // as `audit.calls` names it
  std::string_view name;
  int native_number;
  int compat_number;
  audit_syscall traits;
  // By position, the arguments that are numbers worth recording. All are 32 bits wide.
  std::array<std::string_view, AUDIT_ARGUMENTS> parameters;
};

// A record's `id` is an index into these.
std::span<const ProtectedSyscall> protectable_syscalls();

struct ProtectedTables {
  std::array<audit_syscall, AUDIT_SYSCALLS> native{};
  std::array<audit_syscall, AUDIT_SYSCALLS> compat{};
  unsigned opens = 0;  // a mask of audit_opens
};

ProtectedTables make_protected_tables(std::span<const std::string> sets);

}  // namespace spillway
