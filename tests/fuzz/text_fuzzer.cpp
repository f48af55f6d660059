// Text that others choose: names, cgroup paths, passwords and what a container runtime answers. An
// input is read whole, and then as lines that fill a container's record.

#include <crypt.h>
#include <iconv.h>
#include <libsinsp/container_info.h>

#include <algorithm>
#include <cstdint>
#include <sstream>
#include <string>
#include <string_view>

#include "agent/export/basic_auth.h"
#include "agent/sinsp/container_records.h"
#include "agent/system/cgroup_path.h"
#include "agent/system/text.h"
#include "config/text.h"
#include "tests/fuzz/require.h"

namespace spillway {
namespace {

// The C library's verdict, which owes nothing to our own decoders.
bool is_valid(std::string text) {
  static auto* const converter = iconv_open("WCHAR_T", "UTF-8");
  require(converter != reinterpret_cast<iconv_t>(-1), "iconv reads UTF-8");
  std::wstring wide(text.size(), L'\0');
  char* in = text.data();
  char* out = reinterpret_cast<char*>(wide.data());
  std::size_t in_left = text.size();
  std::size_t out_left = wide.size() * sizeof(wchar_t);
  iconv(converter, &in, &in_left, &out, &out_left);
  return in_left == 0 && std::ranges::all_of(wide, [](wchar_t code) { return code <= 0x10ffff; });
}

void check_names(std::string_view text) {
  const bool valid = is_valid(std::string(text));
  require(is_utf8(text) == valid, "is_utf8 agrees with iconv");
  const std::string repaired = repair_utf8(text);
  require(is_valid(repaired), "repaired text is UTF-8");
  require((repaired == text) == valid, "only invalid text is changed");
  require(repair_utf8(repaired) == repaired, "repairing twice changes nothing");

  const std::string shown = printable(text);
  require(is_valid(shown), "printable text is UTF-8");
  require(std::ranges::none_of(shown, [](unsigned char c) { return c < ' ' || c == 0x7f; }) &&
              shown.find("\u009b") == std::string::npos,
          "printable text has no control character");
  require(printable(shown) == shown, "escaping twice changes nothing");
}

void check_cgroup(std::string_view path) {
  const CgroupIdentity found = identify_cgroup(path);
  require(identify_cgroup("/" + std::string(path) + "/") == found, "slashes change nothing");
  if (found.full_container_id.empty()) {
    require(found.container_id.empty() && found.pod_uid.empty(), "only a container has a pod");
    require(path.find(found.systemd_unit) != std::string_view::npos, "a unit is in its path");
    return;
  }
  // The id goes into a URL, and into a filter of containerd's.
  const std::string& id = found.full_container_id;
  require(id.size() == 64 && id.find_first_not_of("0123456789abcdef") == std::string::npos &&
              path.find(id) != std::string_view::npos,
          "an id is 64 hex digits of its path");
  require(found.container_id == id.substr(0, 12), "the short id begins the full one");
  require(found.systemd_unit.empty(), "a container has no unit");
  require(found.pod_uid.find_first_not_of("0123456789abcdef-") == std::string::npos,
          "a pod's UID is hex digits and dashes");
}

// libmicrohttpd decodes the header. Its halves reach us as they were sent.
void check_password(const std::string& user, const std::string& password) {
  const BasicAuth::Clock::time_point now{};
  // bcrypt takes a millisecond at its cheapest, so one BasicAuth learns the password once.
  static BasicAuth auth = [&] {
    WebSecurity security;
    security.users = {{"scraper", crypt("secret", "$2b$04$abcdefghijklmnopqrstuu")}};
    BasicAuth fresh(security);
    require(fresh.admits("scraper", "secret", now), "the right password is admitted");
    return fresh;
  }();
  require(auth.admits(user, password, now) == (user == "scraper" && password == "secret"),
          "only the right password is admitted");
}

// The name, the image, and then labels as KEY=VALUE. Those of the pod start with a space.
sinsp_container_info record_of(std::string_view text) {
  sinsp_container_info record;
  std::istringstream lines{std::string(text)};
  std::getline(lines, record.m_name);
  std::getline(lines, record.m_image);
  for (std::string key, value; std::getline(lines, key, '=') && std::getline(lines, value);) {
    if (key.starts_with(' ')) {
      record.m_pod_sandbox_labels[key.substr(1)] = value;
    } else {
      record.m_labels[key] = value;
    }
  }
  return record;
}

void check_container(const sinsp_container_info& record) {
  const auto check = [](const std::string& text) {
    // 512 bytes, each of which may have become the three of U+FFFD.
    require(is_valid(text) && text.size() <= 3 * 512, "a container's text is bounded UTF-8");
  };
  const ContainerInfo info = describe_container(record);
  for (const std::string& text :
       {info.name, info.image, info.pod, info.pod_uid, info.kubernetes_namespace, info.workload}) {
    check(text);
  }
  require(info.workload.empty() || !info.pod.empty(), "only a pod has a workload");
  require(info.labels.size() <= 64, "a container's labels are bounded");
  for (const auto& [key, value] : info.labels) {
    check(key);
    check(value);
  }
}

}  // namespace
}  // namespace spillway

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  spillway::check_names(text);
  spillway::check_cgroup(text);
  const sinsp_container_info record = spillway::record_of(text);
  spillway::check_password(record.m_name, record.m_image);
  spillway::check_container(record);
  return 0;
}
