#pragma once

#include <string>

// What tracing needs of the machine. Each throws std::runtime_error, naming what is missing.
namespace spillway {

void check_probe_requirements();
void check_host_root(const std::string& host_root);

}  // namespace spillway
