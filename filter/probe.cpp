#include "filter/probe.h"

#include <fmt/format.h>
#include <libpman.h>
#include <libscap/scap.h>
#include <linux/capability.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <stdexcept>
#include <vector>

namespace spillway {
namespace {

bool has_capability(unsigned capability) {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  return syscall(SYS_capget, &header, sets.data()) == 0 &&
         (sets.at(CAP_TO_INDEX(capability)).effective & CAP_TO_MASK(capability)) != 0;
}

// The kernel gives its initial namespaces fixed inode numbers.
bool in_initial_namespace(const char* link, ino_t initial) {
  struct stat status {};
  return stat(link, &status) != 0 || status.st_ino == initial;
}

}  // namespace

void check_probe_requirements() {
  std::vector<const char*> missing;
  if (!has_capability(CAP_SYS_ADMIN)) {
    if (!has_capability(CAP_BPF)) missing.push_back("CAP_BPF");
    if (!has_capability(CAP_PERFMON)) missing.push_back("CAP_PERFMON");
  }
  if (!missing.empty()) {
    throw std::runtime_error(
        fmt::format("cannot trace without {}; run as root, or grant CAP_BPF and CAP_PERFMON",
                    fmt::join(missing, " and ")));
  }
  if (!in_initial_namespace("/proc/self/ns/user", 0xEFFFFFFD)) {
    throw std::runtime_error(
        "cannot trace from a user namespace, where CAP_BPF does not count; run as the host's root");
  }
  if (!in_initial_namespace("/proc/self/ns/pid", 0xEFFFFFFC)) {
    throw std::runtime_error(
        "cannot trace from inside a PID namespace, whose process ids are not the kernel's; share "
        "the host's (docker --pid=host, or hostPID: true)");
  }
  if (access("/sys/kernel/btf/vmlinux", R_OK) != 0) {
    throw std::runtime_error(
        "the kernel's BTF is not at /sys/kernel/btf/vmlinux; mount /sys, or boot a kernel built "
        "with CONFIG_DEBUG_INFO_BTF");
  }
}

std::uint64_t events_lost_to_full_rings() {
  scap_stats stats{};
  return pman_get_scap_stats(&stats) == 0 ? stats.n_drops : 0;
}

}  // namespace spillway
