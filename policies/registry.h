#pragma once

#include <memory>
#include <string_view>

#include "policies/policy.h"

namespace spillway {

// A name that has a slash or ends in .so is the path of a plugin. Throws std::invalid_argument,
// with the cause and the remedy, for an unknown name or a plugin that cannot be loaded.
std::unique_ptr<Policy> make_policy(std::string_view name);

}  // namespace spillway
