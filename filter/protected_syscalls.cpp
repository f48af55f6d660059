#include "filter/protected_syscalls.h"

#include <algorithm>
#include <utility>

namespace spillway {
namespace {

constexpr int kAbsent = ProtectedSyscall::kAbsent;
constexpr __u8 kNone = GATE_NO_ARG;
constexpr audit_path kNoPath{kNone, kNone};

constexpr audit_path path(__u8 string) { return {kNone, string}; }
constexpr audit_path at(__u8 directory) { return {directory, static_cast<__u8>(directory + 1)}; }
constexpr audit_path file(__u8 descriptor) { return {descriptor, kNone}; }
constexpr audit_path verbatim(__u8 string) { return {AUDIT_VERBATIM, string}; }

constexpr audit_syscall shaped(audit_shape shape, audit_path first = kNoPath, __u8 detail = kNone) {
  return {static_cast<__u8>(shape), 0, detail, 0, {first, kNoPath}};
}

constexpr audit_syscall plain(audit_path first = kNoPath, audit_path second = kNoPath,
                              __u8 name = kNone) {
  return {AUDIT_PLAIN, 0, name, 0, {first, second}};
}

constexpr audit_syscall named(__u8 name) { return plain(kNoPath, kNoPath, name); }

// The numbers are spelt out because the newest are in no header yet, and the 32-bit ones cannot be
// included beside the others. No row names a payload: mount's options may hold a password.
constexpr auto kProtectable = std::to_array<ProtectedSyscall>({
    {"exec", "execve", 59, 11, shaped(AUDIT_EXEC, path(0)), {}},
    {"exec", "execveat", 322, 358, shaped(AUDIT_EXEC, at(0)), {}},
    {"connect", "connect", 42, 362, shaped(AUDIT_ADDRESS), {"fd"}},

    {"open", "open", 2, 5, shaped(AUDIT_OPEN, path(0), 1), {"", "flags"}},
    {"open", "creat", 85, 8, shaped(AUDIT_OPEN, path(0)), {"", "mode"}},
    {"open", "openat", 257, 295, shaped(AUDIT_OPEN, at(0), 2), {"", "", "flags"}},
    {"open", "openat2", 437, 437, shaped(AUDIT_OPEN_HOW, at(0), 2), {"", "", "flags"}},
    {"open", "open_by_handle_at", 304, 342, shaped(AUDIT_OPEN, kNoPath, 2), {"", "", "flags"}},
    {"open_write", "truncate", 76, 92, plain(path(0)), {}},
    {"open_write", "truncate64", kAbsent, 193, plain(path(0)), {}},

    {"unlink", "unlink", 87, 10, plain(path(0)), {}},
    {"unlink", "unlinkat", 263, 301, plain(at(0)), {"", "", "flags"}},
    {"unlink", "rmdir", 84, 40, plain(path(0)), {}},
    {"rename", "rename", 82, 38, plain(path(0), path(1)), {}},
    {"rename", "renameat", 264, 302, plain(at(0), at(2)), {}},
    {"rename", "renameat2", 316, 353, plain(at(0), at(2)), {"", "", "", "", "flags"}},
    {"chmod", "chmod", 90, 15, plain(path(0)), {"", "mode"}},
    {"chmod", "fchmod", 91, 94, plain(file(0)), {"", "mode"}},
    {"chmod", "fchmodat", 268, 306, plain(at(0)), {"", "", "mode"}},
    {"chmod", "fchmodat2", 452, 452, plain(at(0)), {"", "", "mode", "flags"}},

    {"setuid", "setuid", 105, 23, plain(), {"uid"}},
    {"setuid", "setreuid", 113, 70, plain(), {"uid", "euid"}},
    {"setuid", "setresuid", 117, 164, plain(), {"uid", "euid", "suid"}},
    {"setuid", "setfsuid", 122, 138, plain(), {"fsuid"}},
    {"setuid", "setgid", 106, 46, plain(), {"gid"}},
    {"setuid", "setregid", 114, 71, plain(), {"gid", "egid"}},
    {"setuid", "setresgid", 119, 170, plain(), {"gid", "egid", "sgid"}},
    {"setuid", "setfsgid", 123, 139, plain(), {"fsgid"}},
    {"setuid", "setgroups", 116, 81, plain(), {"count"}},
    {"setuid", "setuid32", kAbsent, 213, plain(), {"uid"}},
    {"setuid", "setreuid32", kAbsent, 203, plain(), {"uid", "euid"}},
    {"setuid", "setresuid32", kAbsent, 208, plain(), {"uid", "euid", "suid"}},
    {"setuid", "setfsuid32", kAbsent, 215, plain(), {"fsuid"}},
    {"setuid", "setgid32", kAbsent, 214, plain(), {"gid"}},
    {"setuid", "setregid32", kAbsent, 204, plain(), {"gid", "egid"}},
    {"setuid", "setresgid32", kAbsent, 210, plain(), {"gid", "egid", "sgid"}},
    {"setuid", "setfsgid32", kAbsent, 216, plain(), {"fsgid"}},
    {"setuid", "setgroups32", kAbsent, 206, plain(), {"count"}},
    {"ptrace", "ptrace", 101, 26, plain(), {"request", "pid"}},
    {"ptrace", "process_vm_writev", 311, 348, plain(), {"pid"}},

    {"mount", "mount", 165, 21, plain(path(1), verbatim(0), 2), {"", "", "", "flags"}},
    {"mount", "umount", kAbsent, 22, plain(path(0)), {}},
    {"mount", "umount2", 166, 52, plain(path(0)), {"", "flags"}},
    {"mount", "pivot_root", 155, 217, plain(path(0), path(1)), {}},
    {"mount", "open_tree", 428, 428, plain(at(0)), {"", "", "flags"}},
    {"mount", "open_tree_attr", 467, 467, plain(at(0)), {"", "", "flags"}},
    {"mount", "move_mount", 429, 429, plain(at(0), at(2)), {"fd", "", "", "", "flags"}},
    {"mount", "fsopen", 430, 430, named(0), {"", "flags"}},
    {"mount", "fsconfig", 431, 431, named(2), {"fd", "command"}},
    {"mount", "fsmount", 432, 432, plain(), {"fd", "flags", "attributes"}},
    {"mount", "fspick", 433, 433, plain(at(0)), {"", "", "flags"}},
    {"mount", "mount_setattr", 442, 442, plain(at(0)), {"", "", "flags"}},
    {"module", "init_module", 175, 128, plain(), {"", "bytes"}},
    {"module", "finit_module", 313, 350, plain(file(0)), {"", "", "flags"}},
    {"module", "delete_module", 176, 129, named(0), {"", "flags"}},

    {"chown", "chown", 92, 182, plain(path(0)), {"", "uid", "gid"}},
    {"chown", "lchown", 94, 16, plain(path(0)), {"", "uid", "gid"}},
    {"chown", "fchown", 93, 95, plain(file(0)), {"", "uid", "gid"}},
    {"chown", "fchownat", 260, 298, plain(at(0)), {"", "", "uid", "gid", "flags"}},
    {"chown", "chown32", kAbsent, 212, plain(path(0)), {"", "uid", "gid"}},
    {"chown", "lchown32", kAbsent, 198, plain(path(0)), {"", "uid", "gid"}},
    {"chown", "fchown32", kAbsent, 207, plain(file(0)), {"", "uid", "gid"}},
    {"link", "link", 86, 9, plain(path(0), path(1)), {}},
    {"link", "linkat", 265, 303, plain(at(0), at(2)), {"", "", "", "", "flags"}},
    {"link", "symlink", 88, 83, plain(path(1), verbatim(0)), {}},
    {"link", "symlinkat", 266, 304, plain(at(1), verbatim(0)), {}},
    {"mkdir", "mkdir", 83, 39, plain(path(0)), {"", "mode"}},
    {"mkdir", "mkdirat", 258, 296, plain(at(0)), {"", "", "mode"}},
    {"mkdir", "mknod", 133, 14, plain(path(0)), {"", "mode", "device"}},
    {"mkdir", "mknodat", 259, 297, plain(at(0)), {"", "", "mode", "device"}},
    {"bind", "bind", 49, 361, shaped(AUDIT_ADDRESS), {"fd"}},
    {"kill", "kill", 62, 37, plain(), {"pid", "signal"}},
    {"kill", "tkill", 200, 238, plain(), {"tid", "signal"}},
    {"kill", "tgkill", 234, 270, plain(), {"pid", "tid", "signal"}},
    {"kill", "pidfd_send_signal", 424, 424, plain(), {"fd", "signal"}},
    {"namespace", "unshare", 272, 310, plain(), {"flags"}},
    {"namespace", "setns", 308, 346, plain(), {"fd", "flags"}},
    {"namespace", "chroot", 161, 61, plain(path(0)), {}},
    {"bpf", "bpf", 321, 357, plain(), {"command"}},
    {"io_uring", "io_uring_setup", 425, 425, plain(), {"entries"}},
});

constexpr int kCompatSocketcall = 102;

// The x32 ABI shares the native numbers, except for these.
constexpr auto kX32 =
    std::to_array<std::pair<int, int>>({{520, 59}, {521, 101}, {540, 311}, {545, 322}});

}  // namespace

std::span<const ProtectedSyscall> protectable_syscalls() { return kProtectable; }

ProtectedTables make_protected_tables(std::span<const std::string> sets) {
  const auto wanted = [&](std::string_view set) {
    return std::ranges::find(sets, set) != sets.end();
  };
  ProtectedTables tables;
  if (wanted("open_read")) tables.opens |= AUDIT_FOR_READING;
  if (wanted("open_write")) tables.opens |= AUDIT_FOR_WRITING;
  for (std::size_t id = 0; id < kProtectable.size(); ++id) {
    const ProtectedSyscall& syscall = kProtectable[id];
    if (syscall.set == "open" ? tables.opens == 0 : !wanted(syscall.set)) continue;
    audit_syscall traits = syscall.traits;
    traits.id = id;
    if (syscall.native_number != kAbsent) tables.native.at(syscall.native_number) = traits;
    tables.compat.at(syscall.compat_number) = traits;
  }
  tables.compat[kCompatSocketcall].shape = AUDIT_SOCKETCALL;
  for (const auto& [x32, native] : kX32) tables.native.at(x32) = tables.native.at(native);
  return tables;
}

}  // namespace spillway
