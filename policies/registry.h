#pragma once

#include <memory>
#include <string_view>

#include "policies/policy.h"

namespace spillway {

// Throws std::invalid_argument, naming the choices, if no policy has this name.
std::unique_ptr<Policy> make_policy(std::string_view name);

}  // namespace spillway
