#pragma once

#include <string>
#include <string_view>

namespace spillway {

// What a cgroup's path alone says about its processes. Fields that do not apply are empty.
struct CgroupIdentity {
  std::string container_id;       // 12 hex digits; of nested containers, the innermost
  std::string full_container_id;  // 64 hex digits
  std::string systemd_unit;       // the innermost service or scope; only outside containers
  std::string pod_uid;            // only inside containers

  bool operator==(const CgroupIdentity&) const = default;
};

CgroupIdentity identify_cgroup(std::string_view path);

}  // namespace spillway
