#include "policies/plugin_policy.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <limits>
#include <stdexcept>
#include <utility>

namespace spillway {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(std::string_view path, std::string_view cause, std::string_view remedy) {
  throw std::invalid_argument(
      fmt::format("cannot load the policy plugin {}: {}; {}", path, cause, remedy));
}

// Root, the agent's user, and whoever started the agent through sudo.
bool is_trusted(uid_t owner) {
  const char* const sudo_user = std::getenv("SUDO_UID");
  return owner == 0 || owner == geteuid() ||
         (sudo_user != nullptr && std::to_string(owner) == sudo_user);
}

// Whoever can replace the file, or a directory above it, can run code as the agent. The result has
// no symbolic links, so it cannot be redirected between this check and the load.
fs::path trusted_file(const std::string& path) {
  std::error_code error;
  fs::path file = fs::canonical(path, error);
  if (error) refuse(path, error.message(), "give the path of a shared library");
  if (!fs::is_regular_file(file, error)) {
    refuse(path, "it is not a file", "give the path of a shared library");
  }
  int depth = 0;
  for (fs::path part = file;; part = part.parent_path(), ++depth) {
    struct stat status {};
    if (lstat(part.c_str(), &status) != 0 || !is_trusted(status.st_uid)) {
      refuse(path, part.string() + " belongs to another user",
             "a plugin runs with the agent's rights, so give that to root with chown");
    }
    const bool shared =
        (status.st_mode & S_IWOTH) != 0 || ((status.st_mode & S_IWGRP) != 0 && status.st_gid != 0);
    // In a sticky directory such as /tmp, others cannot replace the directory that leads on.
    const bool sticky_ancestor = depth > 1 && (status.st_mode & S_ISVTX) != 0;
    if (shared && !sticky_ancestor) {
      refuse(path, part.string() + " is writable by others",
             "a plugin runs with the agent's rights, so move it or use chmod go-w");
    }
    if (part == part.root_path()) return file;
  }
}

std::string find_fault(double budget, std::span<const ProcessDemand> demands,
                       const SheddingPlan& plan) {
  double offered = 0;
  double kept = 0;
  for (std::size_t i = 0; i < demands.size(); ++i) {
    const double drop = plan.drop_probabilities[i];
    if (std::isnan(drop) || drop < 0 || drop > 1) {
      return fmt::format("gave process {} the drop probability {}, not one from 0 to 1",
                         demands[i].pid, drop);
    }
    offered += demands[i].calls_per_second;
    kept += (1 - drop) * demands[i].calls_per_second;
  }
  // A probability close to 1 is rounded in proportion to the demand, not to the budget.
  if (kept > budget * (1 + 1e-6) + offered * 1e-12) {
    return fmt::format("overspent: it kept {:.6g} calls a second of a budget of {:.6g}", kept,
                       budget);
  }
  if (!std::isfinite(plan.water_level) || plan.water_level < 0) {
    return fmt::format("gave the water level {}, not a finite one from 0 up", plan.water_level);
  }
  return {};
}

}  // namespace

void PluginPolicy::Unload::operator()(void* library) const { dlclose(library); }

PluginPolicy::PluginPolicy(std::string path)
    : path_(std::move(path)), library_(dlopen(trusted_file(path_).c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (!library_) refuse(path_, dlerror(), "build it for this machine with -shared -fPIC");
  const auto entry = reinterpret_cast<decltype(&spillway_policy_entry)>(
      dlsym(library_.get(), "spillway_policy_entry"));
  if (entry == nullptr) {
    refuse(path_, "it has no symbol spillway_policy_entry",
           "define it as spillway/policy_plugin.h declares it");
  }
  plugin_ = entry();
  if (plugin_ != nullptr && plugin_->version != SPILLWAY_POLICY_VERSION) {
    refuse(path_,
           fmt::format("it has interface version {}, and the agent has {}", plugin_->version,
                       SPILLWAY_POLICY_VERSION),
           "rebuild it with this agent's spillway/policy_plugin.h");
  }
  if (plugin_ == nullptr || plugin_->plan == nullptr) {
    refuse(path_, "it has no plan function", "return one from spillway_policy_entry");
  }
  if (const int error = plugin_->create != nullptr ? plugin_->create(&state_) : 0; error != 0) {
    refuse(path_, fmt::format("its create function returned {}", error),
           "look that up in the plugin's documentation");
  }
}

PluginPolicy::~PluginPolicy() {
  if (plugin_->destroy != nullptr) plugin_->destroy(state_);
}

void PluginPolicy::plan(double budget_calls_per_second, std::span<const ProcessDemand> demands,
                        SheddingPlan& plan) {
  if (!fell_back_) {
    const std::string fault = ask_plugin(std::max(0.0, budget_calls_per_second), demands, plan);
    if (fault.empty()) return;
    fell_back_ = true;
    if (on_fallback) on_fallback(fmt::format("the plugin {} {}", path_, fault));
  }
  fair_.plan(budget_calls_per_second, demands, plan);
}

std::string PluginPolicy::ask_plugin(double budget, std::span<const ProcessDemand> demands,
                                     SheddingPlan& plan) {
  demands_.clear();
  for (const ProcessDemand& process : demands) {
    demands_.push_back({process.pid, process.calls_per_second, process.priority, process.container,
                        process.program});
  }
  // So that a number which the plugin leaves unset is caught.
  constexpr double kUnset = std::numeric_limits<double>::quiet_NaN();
  plan.drop_probabilities.assign(demands.size(), kUnset);
  plan.levels.clear();
  spillway_plan answer{plan.drop_probabilities.data(), kUnset};
  const int error = plugin_->plan(state_, budget, demands_.data(), demands_.size(), &answer);
  if (error != 0) return fmt::format("returned the error {}", error);
  plan.water_level = answer.water_level;
  return find_fault(budget, demands, plan);
}

}  // namespace spillway
