#include "agent/containers/sockets.h"

#include <initializer_list>
#include <optional>

namespace spillway {

RuntimeSockets choose_sockets(const ContainerSettings& settings, bool whole_host,
                              const std::string& host_root) {
  RuntimeSockets sockets{.host_root = host_root == "/" ? "" : host_root, .in_use = {}};
  const auto choose = [&](RuntimeApi api, const std::optional<std::string>& setting,
                          std::initializer_list<const char*> usual_paths) {
    if (setting) {
      if (*setting != "off") sockets.in_use.push_back({api, *setting});
    } else if (whole_host) {
      for (const char* path : usual_paths) sockets.in_use.push_back({api, path});
    }
  };
  // CRI is first because only it knows a pod's labels. No path goes through /var/run, an absolute
  // link that would lead out of the host root.
  choose(RuntimeApi::kCri, settings.cri_socket,
         {"/run/containerd/containerd.sock", "/run/crio/crio.sock",
          "/run/k3s/containerd/containerd.sock"});
  choose(RuntimeApi::kDocker, settings.docker_socket, {"/run/docker.sock"});
  choose(RuntimeApi::kPodman, settings.podman_socket, {"/run/podman/podman.sock"});
  choose(RuntimeApi::kContainerd, settings.containerd_socket, {"/run/containerd/containerd.sock"});
  return sockets;
}

bool may_own(RuntimeApi api, std::string_view cgroup_path) {
  const auto has = [&](std::string_view part) {
    return cgroup_path.find(part) != std::string_view::npos;
  };
  if (has("kubepods")) return api == RuntimeApi::kCri || api == RuntimeApi::kDocker;
  if (has("/libpod-")) return api == RuntimeApi::kPodman;
  if (has("/docker/") || has("/docker-")) return api == RuntimeApi::kDocker;
  if (has("/default/") || has("/nerdctl-")) return api == RuntimeApi::kContainerd;
  return true;
}

}  // namespace spillway
