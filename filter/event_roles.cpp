#include "filter/event_roles.h"

#include <sys/syscall.h>

#include <cstring>
#include <string_view>

#include "filter/libscap.h"
#include "filter/syscalls.h"

namespace spillway {
namespace {

void assign(const MonitoredSyscall& syscall, EventRole& enter, EventRole& exit) {
  const gate_syscall& traits = syscall.traits;
  enter.sampled_by_falco = (g_syscall_table[syscall.number].flags & UF_NEVER_DROP) == 0;
  enter.writes = traits.shape == GATE_WRITE;
  exit = enter;
  if (traits.shape > GATE_TRANSFER) {
    enter.part = EventRole::kLifecycleEnter;
    if (traits.shape == GATE_OPEN) exit.part = EventRole::kOpenExit;
    if (traits.shape == GATE_ACCEPT) exit.part = EventRole::kAcceptExit;
    if (traits.shape == GATE_CONNECT) exit.part = EventRole::kConnectExit;
  } else if (traits.peer == GATE_PEER_MESSAGES) {
    enter.part = EventRole::kMessagesEnter;
    exit.part = EventRole::kMessagesExit;
    (exit.writes ? exit.write_fd : exit.read_fd) = 1;
  } else {
    enter.part = EventRole::kIoEnter;
    exit.part = EventRole::kIoExit;
    (enter.writes ? enter.write_fd : enter.read_fd) = syscall.number == SYS_sendfile ? 1 : 0;
  }
  if (syscall.number == SYS_sendfile) enter.write_fd = 0;
  if (syscall.number == SYS_splice) enter.write_fd = 1;
  if (syscall.number == SYS_copy_file_range) enter.write_fd = EventRole::kSomeFile;
  if (syscall.number == SYS_read) exit.read_fd = 2;
  if (syscall.number == SYS_pread64) exit.read_fd = 2;
}

template <typename T>
T read_unaligned(const void* base, std::size_t offset) {
  T value;
  std::memcpy(&value, static_cast<const char*>(base) + offset, sizeof(value));
  return value;
}

}  // namespace

std::vector<EventRole> make_event_roles() {
  std::vector<EventRole> roles(PPM_EVENT_MAX);
  const ppm_event_info* events = scap_get_event_info_table();
  for (const MonitoredSyscall& syscall : monitored_syscalls()) {
    const ppm_event_code current = g_syscall_table[syscall.number].enter_event_type;
    if (current == PPME_GENERIC_E) continue;
    // An enter's type is even, and its exit's is the next.
    for (std::size_t type = 0; type < roles.size(); type += 2) {
      if (std::string_view(events[type].name) == events[current].name) {
        assign(syscall, roles[type], roles[type + 1]);
      }
    }
  }
  // Syscalls of their own on other architectures, whose captures we may replay.
  const SyscallTables tables = make_syscall_tables();
  assign({SYS_write, tables.native[SYS_write]}, roles[PPME_SOCKET_SEND_E],
         roles[PPME_SOCKET_SEND_X]);
  assign({SYS_readv, tables.native[SYS_readv]}, roles[PPME_SOCKET_RECV_E],
         roles[PPME_SOCKET_RECV_X]);
  roles[PPME_GENERIC_E].part = EventRole::kGenericEnter;
  roles[PPME_GENERIC_X].part = EventRole::kGenericExit;
  return roles;
}

GenericCall classify_generic_call(const ppm_evt_hdr& event) {
  switch (integer_parameter(event, 0).value_or(PPM_SC_UNKNOWN)) {
    case PPM_SC_FSYNC:
    case PPM_SC_FDATASYNC:
      return GenericCall::kSync;
    case PPM_SC_PREADV2:
    case PPM_SC_PWRITEV2:
    case PPM_SC_CLOSE_RANGE:
      return GenericCall::kMonitored;
    default:
      return GenericCall::kUnmonitored;
  }
}

std::optional<std::uint64_t> time_of_call(const ppm_evt_hdr& event) {
  const bool is_syscall =
      event.type < PPM_EVENT_MAX && (scap_get_event_info_table()[event.type].category & EC_SYSCALL);
  return is_syscall ? std::optional(+event.ts) : std::nullopt;
}

// The header is followed by each parameter's length, and then by the values.
std::optional<std::int64_t> integer_parameter(const ppm_evt_hdr& event, int index) {
  const std::size_t count = event.nparams;
  std::size_t offset = sizeof(event) + count * sizeof(std::uint16_t);
  if (index < 0 || static_cast<std::size_t>(index) >= count || offset > event.len) {
    return std::nullopt;
  }
  std::size_t bytes = 0;
  for (int i = 0; i <= index; ++i) {
    offset += bytes;
    bytes = read_unaligned<std::uint16_t>(&event, sizeof(event) + i * sizeof(std::uint16_t));
  }
  if (offset + bytes > event.len) return std::nullopt;
  if (bytes == sizeof(std::int64_t)) return read_unaligned<std::int64_t>(&event, offset);
  if (bytes == sizeof(std::uint16_t)) return read_unaligned<std::uint16_t>(&event, offset);
  return std::nullopt;
}

}  // namespace spillway
