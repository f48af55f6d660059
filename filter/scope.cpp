#include "filter/scope.h"

#include <fmt/core.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <fstream>
#include <memory>
#include <optional>
#include <stdexcept>

namespace spillway {
namespace {

// A v1 hierarchy's number is known only to /proc/self/cgroup, beside its controllers.
std::optional<std::uint32_t> v1_hierarchy_of(dev_t device) {
  const std::unique_ptr<FILE, int (*)(FILE*)> mounts(setmntent("/proc/self/mounts", "re"),
                                                     endmntent);
  while (const mntent* mount = mounts ? getmntent(mounts.get()) : nullptr) {
    struct stat status {};
    if (std::string_view(mount->mnt_type) != "cgroup" || stat(mount->mnt_dir, &status) != 0 ||
        status.st_dev != device) {
      continue;
    }
    std::ifstream hierarchies("/proc/self/cgroup");
    for (std::string line; std::getline(hierarchies, line);) {
      const std::size_t begin = line.find(':') + 1;
      const std::string controller = line.substr(begin, line.find_first_of(",:", begin) - begin);
      if (!controller.empty() && hasmntopt(mount, controller.c_str())) return std::stoul(line);
    }
  }
  return std::nullopt;
}

}  // namespace

Scope Scope::process_tree(pid_t pid) {
  // getpgid answers for any thread, and tgkill only for the first of a process.
  if (pid <= 0 || getpgid(pid) < 0) {
    throw std::runtime_error(fmt::format("there is no process {}; check the id", pid));
  }
  if (tgkill(pid, pid, 0) != 0 && errno == ESRCH) {
    throw std::runtime_error(fmt::format("{} is a thread; give the id of its process", pid));
  }
  return {.kind = GATE_SCOPE_TREE,
          .pid = pid,
          .description = fmt::format("process {} and its descendants", pid)};
}

Scope Scope::cgroup_subtree(const std::string& path, const std::string& host_root) {
  for (const std::string& directory :
       {path, fmt::format("{}/sys/fs/cgroup/{}", host_root, path),
        fmt::format("{}/sys/fs/cgroup/unified/{}", host_root, path)}) {
    struct stat status {};
    struct statfs filesystem {};
    if (stat(directory.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
        statfs(directory.c_str(), &filesystem) != 0) {
      continue;
    }
    std::optional<std::uint32_t> hierarchy;
    if (filesystem.f_type == CGROUP2_SUPER_MAGIC) hierarchy = 0;
    if (filesystem.f_type == CGROUP_SUPER_MAGIC) hierarchy = v1_hierarchy_of(status.st_dev);
    if (!hierarchy) continue;
    return {.kind = GATE_SCOPE_CGROUP,
            .cgroup_hierarchy = *hierarchy,
            .cgroup_id = status.st_ino,
            .description = "cgroup " + path};
  }
  throw std::runtime_error(
      fmt::format("{} is not a cgroup; give a directory under /sys/fs/cgroup", path));
}

Scope Scope::host() { return {.kind = GATE_SCOPE_HOST, .description = "the whole host"}; }

Scope Scope::agent_itself() { return {.pid = getpid(), .includes_agent = true}; }

}  // namespace spillway
