#pragma once

#include <optional>
#include <string>

namespace spillway {

// The tightest CPU limit on this process's cgroup and those above it, v1 or v2, in cores.
// `root` holds the /proc and /sys to read.
std::optional<double> own_cpu_quota_cores(const std::string& root = "");

}  // namespace spillway
