#pragma once

#include <sys/types.h>

#include <stdexcept>
#include <string>
#include <vector>

namespace spillway {

// Whom a command runs as.
struct User {
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;
  std::string name;
  std::string home;

  // Reads "USER" or "USER:GROUP", each a name or a number. A number needs no entry in the password
  // file. Throws std::invalid_argument.
  static User named(const std::string& text);

  // Whether this process has the right to become the user.
  bool is_reachable() const;

  // For a child between fork and exec: takes the user's ids, groups and login variables, and gives
  // up every capability. False, with errno set, on failure.
  bool become() const;
};

}  // namespace spillway
