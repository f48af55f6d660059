#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/settings.h"

namespace spillway {

enum class RuntimeApi { kCri, kDocker, kPodman, kContainerd };

struct RuntimeSocket {
  RuntimeApi api;
  std::string path;  // under the host root

  bool operator==(const RuntimeSocket&) const = default;
};

struct RuntimeSockets {
  std::string host_root;  // empty for "/"
  std::vector<RuntimeSocket> in_use;
};

RuntimeSockets choose_sockets(const ContainerSettings& settings, bool whole_host,
                              const std::string& host_root);

// Whether a container in this cgroup may be that runtime's. Asking no other keeps a hung runtime
// from being waited for on behalf of its neighbours' containers.
bool may_own(RuntimeApi api, std::string_view cgroup_path);

}  // namespace spillway
