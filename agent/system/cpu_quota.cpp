#include "agent/system/cpu_quota.h"

#include <algorithm>
#include <fstream>

namespace spillway {
namespace {

// "max" and -1 both mean that there is no limit.
std::optional<double> quota_in(const std::string& directory, bool v2) {
  double quota = 0;
  double period = 0;
  if (v2) {
    std::ifstream(directory + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(directory + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(directory + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? std::optional(quota / period) : std::nullopt;
}

}  // namespace

std::optional<double> own_cpu_quota_cores(const std::string& root) {
  std::optional<double> tightest;
  std::ifstream hierarchies(root + "/proc/self/cgroup");
  for (std::string line; std::getline(hierarchies, line);) {
    const std::size_t first = line.find(':') + 1;
    const std::size_t second = line.find(':', first);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first, second - first);
    const bool v2 = controllers.empty();
    if (!v2 && (',' + controllers + ',').find(",cpu,") == std::string::npos) continue;

    // In a container, the mount's root is often the container's own cgroup.
    const std::string mount = root + (v2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu");
    for (std::string path = line.substr(second + 1);; path.resize(path.rfind('/'))) {
      if (const auto quota = quota_in(mount + path, v2)) {
        tightest = std::min(*quota, tightest.value_or(*quota));
      }
      if (path.find('/') == std::string::npos) break;
    }
  }
  return tightest;
}

}  // namespace spillway
