#pragma once

#include <sys/capability.h>

#include <set>
#include <string>

namespace spillway {

using Capabilities = std::set<cap_value_t>;

bool has_capability(cap_value_t capability);

// What this process's user would need in order to use the path. Most often that is nothing.
Capabilities capabilities_to_read(const std::string& path);
Capabilities capabilities_to_connect(const std::string& path);
// To create a file, to replace one, or to create files in a directory.
Capabilities capabilities_to_write(const std::string& path);

// Gives up all other capabilities for good, and returns the names of those that remain.
// Capabilities belong to a thread, so call it before starting any. Throws std::system_error.
std::string keep_only(const Capabilities& wanted);

}  // namespace spillway
