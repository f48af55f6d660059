#pragma once

#include <spillway/v1/audit.pb.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "filter/audit_ring.h"

namespace spillway {

// Turns the gate's records into the trail's. A result is valid until the next, whose memory it is.
class AuditTranslator {
 public:
  AuditTranslator();

  // Takes up any step of the wall clock. When a process started stays as it was: it is an identity.
  void read_clock();

  const v1::AuditRecord& translate(const ProtectedCall& call);
  const v1::AuditRecord& translate(const audit_gap_key& key, const audit_gap& gap);

 private:
  struct Container {
    std::string cgroup_v2;
    std::string cgroup_v1;
    std::string id;
  };

  void describe(const audit_process& from, std::string_view cgroup_v2, std::string_view cgroup_v1,
                v1::AuditProcess& to);

  std::uint64_t first_boot_ns_;
  std::uint64_t boot_ns_;
  Container last_container_;
  v1::AuditRecord call_;
  v1::AuditRecord gap_;
};

}  // namespace spillway
