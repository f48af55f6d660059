#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

#include "filter/bpf/gate.h"

namespace spillway {

// What may be traced. The factories throw std::runtime_error if there is no such thing.
struct Scope {
  gate_scope kind = GATE_SCOPE_TREE;
  pid_t pid = 0;
  std::uint32_t cgroup_hierarchy = 0;
  std::uint64_t cgroup_id = 0;
  bool includes_agent = false;
  std::string description;

  static Scope process_tree(pid_t pid);
  // `path` is a directory of a cgroup filesystem, or a v2 path as /proc/PID/cgroup shows it.
  static Scope cgroup_subtree(const std::string& path, const std::string& host_root);
  static Scope host();
  static Scope agent_itself();
};

}  // namespace spillway
