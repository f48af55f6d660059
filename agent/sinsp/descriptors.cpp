#include "agent/sinsp/descriptors.h"

#include <libsinsp/sinsp.h>
#include <netinet/in.h>
#include <sys/stat.h>

#include <array>
#include <cstring>

namespace spillway {
namespace {

// libsinsp's source is the client, and its destination the server.
template <typename Tuple>
void set_ends(Tuple& tuple, const gate_descriptor& socket) {
  const bool is_server = socket.role == GATE_SERVER;
  std::memcpy(&tuple.m_sip, is_server ? socket.remote_address : socket.local_address,
              sizeof(tuple.m_sip));
  std::memcpy(&tuple.m_dip, is_server ? socket.local_address : socket.remote_address,
              sizeof(tuple.m_dip));
  tuple.m_sport = is_server ? socket.remote_port : socket.local_port;
  tuple.m_dport = is_server ? socket.local_port : socket.remote_port;
  tuple.m_l4proto = socket.protocol == IPPROTO_TCP   ? SCAP_L4_TCP
                    : socket.protocol == IPPROTO_UDP ? SCAP_L4_UDP
                                                     : SCAP_L4_UNKNOWN;
}

void describe_socket(sinsp_fdinfo& entry, const gate_descriptor& socket) {
  sinsp_sockinfo ends;
  std::memset(static_cast<void*>(&ends), 0, sizeof(ends));
  if (socket.ipv6) {
    set_ends(ends.m_ipv6info.m_fields, socket);
  } else {
    set_ends(ends.m_ipv4info.m_fields, socket);
  }
  const scap_fd_type type = socket.ipv6 ? SCAP_FD_IPV6_SOCK : SCAP_FD_IPV4_SOCK;
  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): a false difference only costs time
  const bool same_ends = std::memcmp(&entry.m_sockinfo, &ends, sizeof(ends)) == 0;
  if (entry.m_type == type && same_ends && !entry.is_role_none()) return;

  entry.m_type = type;
  entry.m_sockinfo = ends;
  entry.reset_flags();
  socket.role == GATE_SERVER ? entry.set_role_server() : entry.set_role_client();
  std::array<char, 2 * INET6_ADDRSTRLEN + 32> name{};
  sinsp_utils::sockinfo_to_str(&ends, type, name.data(), name.size());
  entry.m_name = name.data();
}

scap_fd_type type_of(const gate_descriptor& descriptor) {
  if (descriptor.kind == GATE_FILE)
    return S_ISDIR(descriptor.mode) ? SCAP_FD_DIRECTORY : SCAP_FD_FILE_V2;
  if (descriptor.kind == GATE_IPC)
    return S_ISFIFO(descriptor.mode) ? SCAP_FD_FIFO : SCAP_FD_UNIX_SOCK;
  return SCAP_FD_UNSUPPORTED;
}

bool repair(sinsp_threadinfo& thread, const gate_descriptor& descriptor, std::string_view path) {
  sinsp_fdinfo* entry = thread.get_fd(descriptor.fd);
  if (entry && entry->m_ino != descriptor.inode) {
    thread.remove_fd(descriptor.fd);
    entry = nullptr;
  }
  // Closed by now, so the inode is all that there is to go by.
  if (descriptor.mode == 0) return true;
  if (!entry) entry = thread.add_fd(descriptor.fd, thread.m_inspector->build_fdinfo());
  if (!entry) return false;

  entry->m_ino = descriptor.inode;
  if (descriptor.kind == GATE_NET) {
    describe_socket(*entry, descriptor);
    return true;
  }
  entry->m_type = type_of(descriptor);
  if (descriptor.kind == GATE_FILE && entry->m_name != path) entry->m_name = path;
  return true;
}

}  // namespace

bool repair_descriptors(sinsp_threadinfo& thread, const CallRecord& call) {
  const std::int64_t entered_with = thread.m_lastevent_fd;  // adding a descriptor changes it
  const std::size_t used = call->shape == GATE_TRANSFER ? 2 : 1;
  bool had_room = true;
  for (std::size_t i = 0; i < used; ++i) {
    if (call->descriptors[i].fd >= 0)
      had_room &= repair(thread, call->descriptors[i], call.path(i));
  }
  thread.m_lastevent_fd = entered_with;
  return had_room;
}

}  // namespace spillway
