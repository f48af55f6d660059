#include "agent/system/capabilities.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <memory>
#include <system_error>
#include <vector>

namespace spillway {
namespace {

namespace fs = std::filesystem;

struct Free {
  void operator()(void* object) const { cap_free(object); }
};
using State = std::unique_ptr<std::remove_pointer_t<cap_t>, Free>;

void require(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), "cannot drop privileges");
}

State own(cap_t state) {
  require(state != nullptr);
  return State(state);
}

bool is_denied_without_capabilities(const fs::path& path, int access) {
  const State present = own(cap_get_proc());
  const State bare = own(cap_dup(present.get()));
  require(cap_clear_flag(bare.get(), CAP_EFFECTIVE) == 0 && cap_set_proc(bare.get()) == 0);
  const bool denied = faccessat(AT_FDCWD, path.c_str(), access, AT_EACCESS) != 0 && errno == EACCES;
  require(cap_set_proc(present.get()) == 0);
  return denied;
}

fs::path nearest_directory(const std::string& path) {
  std::error_code error;
  fs::path directory = fs::weakly_canonical(fs::absolute(path, error), error);
  while (directory.has_relative_path() && !fs::is_directory(directory, error)) {
    directory = directory.parent_path();
  }
  return directory;
}

}  // namespace

bool has_capability(cap_value_t capability) {
  cap_flag_value_t value = CAP_CLEAR;
  cap_get_flag(own(cap_get_proc()).get(), capability, CAP_EFFECTIVE, &value);
  return value == CAP_SET;
}

Capabilities capabilities_to_read(const std::string& path) {
  if (!is_denied_without_capabilities(path, R_OK)) return {};
  return {has_capability(CAP_DAC_READ_SEARCH) ? CAP_DAC_READ_SEARCH : CAP_DAC_OVERRIDE};
}

Capabilities capabilities_to_connect(const std::string& path) {
  if (!is_denied_without_capabilities(path, W_OK)) return {};
  return {CAP_DAC_OVERRIDE};
}

Capabilities capabilities_to_write(const std::string& path) {
  Capabilities needed = capabilities_to_connect(path);
  struct stat status {};
  const bool exists = stat(path.c_str(), &status) == 0;
  const bool is_replaced = exists && S_ISREG(status.st_mode);
  const bool is_stream = exists && (S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode));
  if (!is_stream && is_denied_without_capabilities(nearest_directory(path), W_OK | X_OK)) {
    needed.insert(CAP_DAC_OVERRIDE);
  }
  // The replacement gets the old file's owner and mode.
  if (is_replaced && (status.st_uid != geteuid() || status.st_gid != getegid())) {
    needed.insert({CAP_CHOWN, CAP_FOWNER});
  }
  return needed;
}

std::string keep_only(const Capabilities& wanted) {
  const State state = own(cap_init());
  std::vector<std::string> names;
  for (const cap_value_t capability : wanted) {
    if (!has_capability(capability)) continue;
    for (const cap_flag_t set : {CAP_PERMITTED, CAP_EFFECTIVE}) {
      cap_set_flag(state.get(), set, 1, &capability, CAP_SET);
    }
    names.emplace_back(std::unique_ptr<char, Free>(cap_to_name(capability)).get());
  }
  // Without the first, root would get everything back by an exec.
  require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && cap_set_proc(state.get()) == 0);
  return names.empty() ? "none" : fmt::to_string(fmt::join(names, ", "));
}

}  // namespace spillway
