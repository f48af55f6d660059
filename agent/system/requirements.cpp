#include "agent/system/requirements.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <stdexcept>
#include <vector>

#include "agent/system/capabilities.h"

namespace spillway {
namespace {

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

void check_host_root(const std::string& host_root) {
  if (access((host_root + "/proc/self/mounts").c_str(), R_OK) == 0) return;
  throw std::runtime_error(
      fmt::format("host root {} has no /proc; mount the host's /proc there, or correct --host-root",
                  host_root));
}

}  // namespace spillway
