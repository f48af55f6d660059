#include "agent/audit/translator.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/un.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <limits>

#include "agent/analyzer/snapshot.h"
#include "agent/system/cgroup_path.h"
#include "config/values.h"
#include "filter/call.h"
#include "filter/nanoseconds.h"
#include "filter/protected_syscalls.h"
#include "filter/shared_memory.h"

namespace spillway {
namespace {

constexpr std::uint32_t kNoLoginUid = std::numeric_limits<std::uint32_t>::max();

// Only a leading "./" is tidied away: what ".." means depends on links that may be gone.
void join_path(std::string_view directory, std::string_view name, std::string& path) {
  path.clear();
  if (!name.starts_with('/')) {
    path = directory.empty() ? kUnknownName : directory;
    while (name.starts_with("./")) name.remove_prefix(2);
    if (name == ".") return;
    if (!name.empty() && path.back() != '/') path += '/';
  }
  path += name;
}

bool is_named(const audit_path& path) {
  return path.directory_arg != GATE_NO_ARG || path.string_arg != GATE_NO_ARG;
}

std::string format_peer(const void* address, bool ipv6, std::uint16_t port) {
  const Endpoint peer =
      Endpoint::from({static_cast<const std::uint8_t*>(address), ipv6 ? 16U : 4U}, port, false);
  std::array<char, INET6_ADDRSTRLEN> host{};
  inet_ntop(peer.ipv6 ? AF_INET6 : AF_INET, peer.address.data(), host.data(), host.size());
  return format_listen_address(HostPort{host.data(), port});
}

std::string peer_of(const ProtectedCall& call) {
  const gate_descriptor& socket = call.record().socket;
  if (socket.remote_port != 0) {
    return format_peer(socket.remote_address, socket.ipv6 != 0, socket.remote_port);
  }
  const std::string_view given = call.text(AUDIT_DETAIL);
  if (given.size() < sizeof(sa_family_t)) return std::string(kUnknownName);
  sockaddr_storage address{};
  std::memcpy(&address, given.data(), std::min(given.size(), sizeof(address)));
  switch (address.ss_family) {
    case AF_INET: {
      const auto& v4 = reinterpret_cast<const sockaddr_in&>(address);
      return format_peer(&v4.sin_addr, false, ntohs(v4.sin_port));
    }
    case AF_INET6: {
      const auto& v6 = reinterpret_cast<const sockaddr_in6&>(address);
      return format_peer(&v6.sin6_addr, true, ntohs(v6.sin6_port));
    }
    case AF_UNIX: {
      const std::string_view path = given.substr(offsetof(sockaddr_un, sun_path));
      if (path.starts_with('\0')) return fmt::format("unix:@{}", path.substr(1));
      std::string whole;
      if (!path.empty()) {
        join_path(call.text(AUDIT_DIRECTORY), path.substr(0, path.find('\0')), whole);
      }
      return "unix:" + whole;
    }
    default:
      return fmt::format("family:{}", address.ss_family);
  }
}

void describe_target(const ProtectedCall& from, const audit_syscall& traits, v1::AuditCall& to) {
  for (std::string* text : {to.mutable_path(), to.mutable_requested_path(), to.mutable_new_path(),
                            to.mutable_source(), to.mutable_name(), to.mutable_peer()}) {
    text->clear();
  }
  // An empty name stands for its directory, except where the kernel has refused it.
  const bool names_nothing = from.text(AUDIT_STRING).empty() && from.record().result == -ENOENT;
  if (is_named(traits.paths[0]) && !names_nothing) {
    join_path(from.text(AUDIT_DIRECTORY), from.text(AUDIT_STRING), *to.mutable_path());
  }
  if (traits.paths[1].directory_arg == AUDIT_VERBATIM) {
    *to.mutable_source() = from.text(AUDIT_SECOND_STRING);
  } else if (is_named(traits.paths[1])) {
    join_path(from.text(AUDIT_SECOND_DIRECTORY), from.text(AUDIT_SECOND_STRING),
              *to.mutable_new_path());
  }

  const std::string_view detail = from.text(AUDIT_DETAIL);
  if (traits.shape == AUDIT_ADDRESS) {
    to.set_peer(peer_of(from));
  } else if (traits.shape == AUDIT_PLAIN) {
    *to.mutable_name() = detail;
  } else if (!detail.empty() && detail != to.path()) {
    to.mutable_path()->swap(*to.mutable_requested_path());
    *to.mutable_path() = detail;
  }
}

void split_command_line(std::string_view text, v1::AuditCall& to) {
  to.clear_arguments();
  while (!text.empty()) {
    const std::size_t end = std::min(text.find('\0'), text.size());
    *to.add_arguments() = text.substr(0, end);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
}

}  // namespace

AuditTranslator::AuditTranslator() : first_boot_ns_(time_of_boot_ns()), boot_ns_(first_boot_ns_) {}

// Two readings of an unchanged clock differ a little too, and must not reorder the records.
void AuditTranslator::read_clock() {
  const std::uint64_t boot_ns = time_of_boot_ns();
  if (std::max(boot_ns, boot_ns_) - std::min(boot_ns, boot_ns_) > kSecondNs / 10) {
    boot_ns_ = boot_ns;
  }
}

const v1::AuditRecord& AuditTranslator::translate(const ProtectedCall& call) {
  const audit_record& from = call.record();
  const ProtectedSyscall& syscall = protectable_syscalls()[from.id];
  call_.set_time_ns(boot_ns_ + from.time_ns);
  v1::AuditCall& to = *call_.mutable_call();
  describe(from.process, call.text(AUDIT_CGROUP_V2), call.text(AUDIT_CGROUP_V1),
           *to.mutable_process());
  *to.mutable_syscall() = syscall.name;
  to.set_result(from.result);
  *to.mutable_executable() = call.text(AUDIT_EXECUTABLE);
  split_command_line(call.text(AUDIT_COMMAND_LINE), to);
  to.set_arguments_cut(from.command_line_cut != 0);
  to.clear_parameters();
  for (std::size_t i = 0; i < syscall.parameters.size(); ++i) {
    if (syscall.parameters[i].empty()) continue;
    v1::AuditCall::Parameter& parameter = *to.add_parameters();
    *parameter.mutable_name() = syscall.parameters[i];
    parameter.set_value(static_cast<std::int32_t>(from.arguments[i]));
  }
  describe_target(call, syscall.traits, to);
  return call_;
}

const v1::AuditRecord& AuditTranslator::translate(const audit_gap_key& key, const audit_gap& gap) {
  gap_.Clear();
  gap_.set_time_ns(boot_ns_ + gap.last_ns);
  v1::AuditGap& to = *gap_.mutable_gap();
  if (gap.process.pid != 0) {
    describe(gap.process, text_of(gap.cgroups[0]), text_of(gap.cgroups[1]), *to.mutable_process());
  }
  to.set_descendants(key.descendants != 0);
  to.set_cause(key.cause == AUDIT_RING_FULL ? v1::AuditGap::RING_FULL : v1::AuditGap::ALLOWANCE);
  to.set_count(gap.count);
  to.set_first_ns(boot_ns_ + gap.first_ns);
  to.set_last_ns(boot_ns_ + gap.last_ns);
  return gap_;
}

void AuditTranslator::describe(const audit_process& from, std::string_view cgroup_v2,
                               std::string_view cgroup_v1, v1::AuditProcess& to) {
  to.set_pid(from.pid);
  to.set_tid(from.tid);
  to.set_started_ns(first_boot_ns_ + from.started_ns);
  *to.mutable_program() = text_of(from.program);
  to.set_parent_pid(from.parent_pid);
  *to.mutable_parent_program() = text_of(from.parent_program);
  to.set_uid(from.uid);
  to.set_euid(from.euid);
  to.set_gid(from.gid);
  to.clear_login_uid();
  if (from.login_uid != kNoLoginUid) to.set_login_uid(from.login_uid);

  Container& known = last_container_;
  if (known.cgroup_v2 != cgroup_v2 || known.cgroup_v1 != cgroup_v1) {
    known.cgroup_v2 = cgroup_v2;
    known.cgroup_v1 = cgroup_v1;
    known.id = identify_cgroup(cgroup_v2).container_id;
    if (known.id.empty()) known.id = identify_cgroup(cgroup_v1).container_id;
  }
  to.set_container_id(known.id);
}

}  // namespace spillway
