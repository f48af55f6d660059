#include "agent/capture/table_checks.h"

#include <libscap/scap.h>

namespace spillway {
namespace {

// libscap spends a kilobyte or two on each user and each address, however short its entry.
constexpr std::size_t kMostEntries = 131072;
constexpr std::size_t kLengthBytes = sizeof(std::uint32_t);

void take_text(Fields& entry, std::size_t longest) {
  const std::size_t length = entry.take<std::uint16_t>();
  if (length > longest) entry.fail(fmt::format("it has a string of {} bytes", length));
  entry.take(length);
}

enum class Length : std::uint8_t { kNone, kWithItself, kWithoutItself };

// Returns the number of entries. One with a length may end in fields that are newer than libscap.
template <typename TakeEntry>
std::size_t take_entries(Fields& list, Length length, TakeEntry take_entry) {
  std::size_t count = 0;
  for (; list.left() >= kLengthBytes; ++count) {  // anything less is padding
    if (length == Length::kNone) {
      take_entry(list);
      continue;
    }
    const std::size_t bytes = list.take<std::uint32_t>();
    const std::size_t own = length == Length::kWithItself ? kLengthBytes : 0;
    if (bytes < own) list.fail("an entry is shorter than its own length");
    Fields entry = list.part(bytes - own);
    take_entry(entry);
  }
  return count;
}

void check_count(const Fields& list, std::size_t count) {
  if (count > kMostEntries) list.fail(fmt::format("it has {} entries", count));
}

void take_process(Fields& entry, int version) {
  entry.take(3 * 8);                                       // tid, pid, ptid
  if (version >= 6) entry.take(8);                         // sid
  if (version >= 8) entry.take(8);                         // vpgid
  take_text(entry, SCAP_MAX_PATH_SIZE);                    // comm
  take_text(entry, SCAP_MAX_PATH_SIZE);                    // exe
  if (version >= 7) take_text(entry, SCAP_MAX_PATH_SIZE);  // exepath
  take_text(entry, SCAP_MAX_ARGS_SIZE);
  take_text(entry, SCAP_MAX_PATH_SIZE);         // cwd
  entry.take(8 + 3 * 4);                        // fdlimit, flags, uid, gid
  if (version >= 2) entry.take(3 * 4 + 2 * 8);  // memory, faults
  if (version >= 3) take_text(entry, SCAP_MAX_ENV_SIZE);
  if (version >= 4) entry.take(2 * 8);  // vtid, vpid
  if (version >= 4) take_text(entry, SCAP_MAX_CGROUPS_SIZE);
  if (version >= 5) take_text(entry, SCAP_MAX_PATH_SIZE);  // root
}

void take_descriptor(Fields& entry) {
  constexpr std::size_t kLongestName = SCAP_MAX_PATH_SIZE - 1;
  entry.take(2 * 8);  // number, inode
  switch (const auto type = entry.take<std::uint8_t>()) {
    case SCAP_FD_IPV4_SOCK:
      entry.take(2 * (4 + 2) + 1);  // each end's address and port, and the protocol
      break;
    case SCAP_FD_IPV4_SERVSOCK:
      entry.take(4 + 2 + 1);
      break;
    case SCAP_FD_IPV6_SOCK:
      entry.take(2 * (16 + 2) + 1);
      break;
    case SCAP_FD_IPV6_SERVSOCK:
      entry.take(16 + 2 + 1);
      break;
    case SCAP_FD_UNIX_SOCK:
      entry.take(2 * 8);
      take_text(entry, kLongestName);
      break;
    case SCAP_FD_FILE_V2:
      entry.take(4);  // flags
      take_text(entry, kLongestName);
      break;
    default:
      if (type != SCAP_FD_UNKNOWN && type <= SCAP_FD_PIDFD) take_text(entry, kLongestName);
  }
}

void take_interface(Fields& entry) {
  const auto type = entry.take<std::uint16_t>();
  const std::size_t name_bytes = entry.take<std::uint16_t>();
  if (type < SCAP_II_IPV4 || type > SCAP_II_IPV6_NOLINKSPEED) entry.fail("an address has no type");
  if (name_bytes >= SCAP_MAX_PATH_SIZE) entry.fail("a name is too long");
  const bool is_ipv4 = type == SCAP_II_IPV4 || type == SCAP_II_IPV4_NOLINKSPEED;
  entry.take(is_ipv4 ? 3 * 4 : 3 * 16);                             // address, mask, broadcast
  if (type == SCAP_II_IPV4 || type == SCAP_II_IPV6) entry.take(8);  // speed
  entry.take(name_bytes);
}

void take_user_or_group(Fields& entry) {
  const bool is_user = entry.take<std::uint8_t>() == USERBLOCK_TYPE_USER;
  entry.take(is_user ? 2 * 4 : 4);    // uid, gid
  const int texts = is_user ? 3 : 1;  // name, home, shell
  for (int i = 0; i < texts; ++i) take_text(entry, MAX_CREDENTIALS_STR_LEN - 1);
}

}  // namespace

void check_processes(Fields list, int version) {
  take_entries(list, version >= 9 ? Length::kWithItself : Length::kNone,
               [version](Fields& entry) { take_process(entry, version); });
}

void check_descriptors(Fields list, int version) {
  list.take(8);  // tid
  take_entries(list, version >= 2 ? Length::kWithItself : Length::kNone, take_descriptor);
}

void check_interfaces(Fields list, int version) {
  const Length length = version >= 2 ? Length::kWithoutItself : Length::kNone;
  check_count(list, take_entries(list, length, take_interface));
}

void check_users(Fields list, int version) {
  const Length length = version >= 2 ? Length::kWithItself : Length::kNone;
  check_count(list, take_entries(list, length, take_user_or_group));
}

}  // namespace spillway
