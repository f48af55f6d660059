#include "agent/system/cgroup_path.h"

#include <algorithm>
#include <cstddef>

namespace spillway {
namespace {

constexpr std::size_t kFullIdLength = 64;
constexpr std::size_t kShortIdLength = 12;
constexpr std::string_view kScopeSuffix = ".scope";
constexpr auto kNotFound = std::string_view::npos;

bool is_hex(std::string_view text) {
  return text.find_first_not_of("0123456789abcdef") == kNotFound;
}

// Runtimes name a container's cgroup ID, RUNTIME-ID, RUNTIME-ID.scope or SLICE:RUNTIME:ID.
std::string_view container_id_in(std::string_view name) {
  if (name.ends_with(kScopeSuffix)) name.remove_suffix(kScopeSuffix.size());
  const std::size_t separator = name.find_last_of("-:");
  if (separator != kNotFound) {
    // conmon supervises the container of that id from outside it.
    if (name.substr(0, separator).ends_with("conmon")) return {};
    name.remove_prefix(separator + 1);
  }
  return name.size() == kFullIdLength && is_hex(name) ? name : std::string_view{};
}

// The kubelet names a pod's cgroup podUID or, under systemd, PARENT-podUID.slice with the dashes
// of the UID turned into underscores. A static pod's UID is a hash with no dashes.
std::string pod_uid_in(std::string_view name) {
  constexpr std::string_view kMarker = "pod";
  constexpr std::size_t kUidDigits = 32;
  const std::size_t marker = name.rfind(kMarker);
  if (marker == kNotFound || (marker > 0 && name[marker - 1] != '-')) return {};
  name.remove_prefix(marker + kMarker.size());

  std::string uid(name.substr(0, name.find(".slice")));
  std::replace(uid.begin(), uid.end(), '_', '-');
  std::string digits = uid;
  std::erase(digits, '-');
  return digits.size() == kUidDigits && is_hex(digits) ? uid : std::string{};
}

}  // namespace

CgroupIdentity identify_cgroup(std::string_view path) {
  std::string_view container;
  std::string_view unit;
  std::string pod;
  while (!path.empty()) {
    const std::string_view name = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(name.size() + 1, path.size()));

    if (const std::string_view id = container_id_in(name); !id.empty()) container = id;
    if (const std::string uid = pod_uid_in(name); !uid.empty()) pod = uid;
    if (name.ends_with(".service") || name.ends_with(kScopeSuffix)) unit = name;
  }

  CgroupIdentity identity;
  if (container.empty()) {
    identity.systemd_unit = unit;
  } else {
    identity.container_id = container.substr(0, kShortIdLength);
    identity.full_container_id = container;
    identity.pod_uid = pod;
  }
  return identity;
}

}  // namespace spillway
