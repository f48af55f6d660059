#include "policies/registry.h"

#include <array>
#include <stdexcept>
#include <string>

#include "policies/container_policy.h"
#include "policies/fair_policy.h"
#include "policies/plugin_policy.h"
#include "policies/priority_policy.h"

namespace spillway {
namespace {

struct Entry {
  std::string_view name;
  std::unique_ptr<Policy> (*make)();
};

template <typename T>
std::unique_ptr<Policy> make() {
  return std::make_unique<T>();
}

constexpr std::array kPolicies{
    Entry{"fair", make<FairPolicy>},
    Entry{"priority", make<PriorityPolicy>},
    Entry{"container", make<ContainerPolicy>},
};

}  // namespace

std::unique_ptr<Policy> make_policy(std::string_view name) {
  if (name.find('/') != std::string_view::npos || name.ends_with(".so")) {
    return std::make_unique<PluginPolicy>(std::string(name));
  }
  std::string choices;
  for (const Entry& entry : kPolicies) {
    if (entry.name == name) return entry.make();
    choices.append(choices.empty() ? "" : ", ").append(entry.name);
  }
  throw std::invalid_argument("unknown policy '" + std::string(name) + "'; use one of " + choices +
                              ", or the path of a plugin");
}

}  // namespace spillway
