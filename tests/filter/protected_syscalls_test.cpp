#include "filter/protected_syscalls.h"

#include <gtest/gtest.h>
#include <sys/syscall.h>

#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include "config/settings.h"

namespace spillway {
namespace {

std::map<std::string, int, std::less<>> numbers_in(const std::string& header) {
  std::map<std::string, int, std::less<>> numbers;
  std::ifstream file("/usr/include/x86_64-linux-gnu/asm/" + header);
  for (std::string line; std::getline(file, line);) {
    std::string directive;
    std::string name;
    int number = 0;
    if (std::istringstream(line) >> directive >> name >> number) numbers[name.substr(5)] = number;
  }
  return numbers;
}

TEST(ProtectedSyscalls, HaveTheKernelsNumbers) {
  const auto native = numbers_in("unistd_64.h");
  const auto compat = numbers_in("unistd_32.h");
  for (const ProtectedSyscall& syscall : protectable_syscalls()) {
    SCOPED_TRACE(syscall.name);
    const auto number_in = [&](const auto& numbers) {
      const auto found = numbers.find(syscall.name);
      return found == numbers.end() ? ProtectedSyscall::kAbsent : found->second;
    };
    // Newer than the headers may be. Such calls have one number everywhere.
    if (syscall.compat_number > SYS_futex_waitv && !compat.contains(syscall.name)) {
      EXPECT_EQ(syscall.native_number, syscall.compat_number);
      continue;
    }
    EXPECT_EQ(syscall.native_number, number_in(native));
    EXPECT_EQ(syscall.compat_number, number_in(compat));
  }
}

TEST(ProtectedSyscalls, AreInTheSetsThatTheSettingsName) {
  std::set<std::string_view> sets;
  for (const ProtectedSyscall& syscall : protectable_syscalls()) {
    sets.insert(syscall.set == "open" ? "open_read" : syscall.set);
  }
  EXPECT_EQ(sets, std::set(kAuditCalls.begin(), kAuditCalls.end()));
}

TEST(ProtectedSyscalls, OnlyTheChosenSetsReachTheGate) {
  const ProtectedTables tables = make_protected_tables(AuditSettings().calls);
  EXPECT_EQ(tables.opens, AUDIT_FOR_WRITING);
  EXPECT_EQ(protectable_syscalls()[tables.native[SYS_move_mount].id].name, "move_mount");
  EXPECT_EQ(tables.native[SYS_openat].shape, AUDIT_OPEN);
  EXPECT_EQ(tables.native[SYS_kill].shape, AUDIT_UNPROTECTED);
  const std::array<std::string, 1> only_exec{"exec"};
  EXPECT_EQ(make_protected_tables(only_exec).native[SYS_openat].shape, AUDIT_UNPROTECTED);
}

}  // namespace
}  // namespace spillway
