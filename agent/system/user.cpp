#include "agent/system/user.h"

#include <fmt/core.h>
#include <grp.h>
#include <linux/securebits.h>
#include <pwd.h>
#include <unistd.h>

#include <charconv>
#include <cstdlib>
#include <optional>

#include "agent/system/capabilities.h"
#include "agent/system/text.h"

namespace spillway {
namespace {

// To the kernel, the largest id means "leave it as it is".
std::optional<id_t> parse_id(std::string_view text) {
  id_t id = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), id);
  if (error != std::errc() || end != text.end() || id == static_cast<id_t>(-1)) return std::nullopt;
  return id;
}

[[noreturn]] void refuse(std::string_view what, const std::string& name) {
  throw std::invalid_argument(
      fmt::format("there is no {} '{}'; give --user a name or a number, and optionally :GROUP",
                  what, printable(name)));
}

gid_t group_named(const std::string& name) {
  if (const group* entry = getgrnam(name.c_str())) return entry->gr_gid;
  if (const std::optional<id_t> id = parse_id(name)) return *id;
  refuse("group", name);
}

std::vector<gid_t> groups_of(const passwd& entry) {
  int count = 0;
  getgrouplist(entry.pw_name, entry.pw_gid, nullptr, &count);
  std::vector<gid_t> groups(count);
  getgrouplist(entry.pw_name, entry.pw_gid, groups.data(), &count);
  return groups;
}

bool is_already(const User& user) { return getuid() == user.uid && getgid() == user.gid; }

}  // namespace

User User::named(const std::string& text) {
  const std::size_t colon = text.find(':');
  const std::string name = text.substr(0, colon);
  const std::optional<id_t> id = parse_id(name);
  const passwd* entry = getpwnam(name.c_str());
  if (!entry && id) entry = getpwuid(*id);

  User user;
  if (entry) {
    user = {entry->pw_uid, entry->pw_gid, groups_of(*entry), entry->pw_name, entry->pw_dir};
  } else if (id) {
    user = {*id, *id, {}, name, "/"};
  } else {
    refuse("user", name);
  }
  if (colon != std::string::npos) {
    user.gid = group_named(text.substr(colon + 1));
    user.groups.clear();
  }
  return user;
}

bool User::is_reachable() const {
  return is_already(*this) || (has_capability(CAP_SETUID) && has_capability(CAP_SETGID));
}

bool User::become() const {
  if (setgroups(groups.size(), groups.data()) != 0 && !is_already(*this)) return false;
  // Or an exec would give uid 0 its capabilities back.
  if (uid == 0 && cap_set_secbits(SECBIT_NOROOT | SECBIT_NOROOT_LOCKED) != 0) return false;
  if (setresgid(gid, gid, gid) != 0 || setresuid(uid, uid, uid) != 0) return false;
  cap_t none = cap_init();
  const bool dropped = cap_set_proc(none) == 0;
  cap_free(none);
  return dropped && setenv("HOME", home.c_str(), 1) == 0 && setenv("USER", name.c_str(), 1) == 0 &&
         setenv("LOGNAME", name.c_str(), 1) == 0;
}

}  // namespace spillway
