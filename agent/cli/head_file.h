#pragma once

#include <spillway/v1/audit.pb.h>

#include <string>
#include <vector>

// The heads that a challenger remembers, one JSON object a line. None is ever dropped, because a
// later one may come from a compromised agent. Both functions throw std::runtime_error.
namespace spillway {

// A missing file holds none.
std::vector<v1::AuditHead> read_heads(const std::string& path);

// Writes the file whole or not at all. False if it already holds this head.
bool remember_head(const std::string& path, const v1::AuditHead& head);

}  // namespace spillway
