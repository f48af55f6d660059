#pragma once

#include <chrono>
#include <map>
#include <string>

#include "config/settings.h"

namespace spillway {

// Checks passwords against bcrypt hashes, which is slow by design and paid for in shed calls. So a
// right password is hashed once and remembered, and wrong ones are hashed at a limited rate.
class BasicAuth {
 public:
  using Clock = std::chrono::steady_clock;

  explicit BasicAuth(const WebSecurity& security);

  bool admits(const std::string& user, const std::string& password, Clock::time_point now);

 private:
  std::map<std::string, std::string> hashes_;    // by user
  std::map<std::string, std::string> verified_;  // by user, the SHA-256 of the hash and password
  Clock::time_point paid_until_;                 // for the wrong guesses so far
};

}  // namespace spillway
