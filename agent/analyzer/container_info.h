#pragma once

#include <map>
#include <string>

namespace spillway {

// What is known of a container. Only the id is sure to be; the rest is empty until a runtime has
// answered, except for a pod's UID, which is in the cgroup's path.
struct ContainerInfo {
  std::string id;  // 12 hex digits
  std::string runtime;
  std::string name;
  std::string image;
  std::string pod;
  std::string pod_uid;
  std::string kubernetes_namespace;
  std::string workload;  // the pod's owner
  std::map<std::string, std::string> labels;
};

// A container that the agent has just met.
struct ContainerSighting {
  std::string id;
  std::string cgroup_path;
};

}  // namespace spillway
