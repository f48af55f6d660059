#include "agent/export/basic_auth.h"

#include <crypt.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>
#include <memory>

namespace spillway {
namespace {

// Ten wrong guesses may come at once, and then one in each period.
constexpr std::chrono::seconds kGuessPeriod{5};
constexpr int kGuessBurst = 10;

std::string sha256(const std::string& text) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return digest;
}

bool equal_in_constant_time(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

bool hashes_to(const std::string& password, const std::string& hash) {
  const auto scratch = std::make_unique<crypt_data>();
  const char* result = ::crypt_r(password.c_str(), hash.c_str(), scratch.get());
  return result != nullptr && equal_in_constant_time(result, hash);
}

}  // namespace

BasicAuth::BasicAuth(const WebSecurity& security)
    : hashes_(security.users.begin(), security.users.end()) {}

bool BasicAuth::admits(const std::string& user, const std::string& password,
                       Clock::time_point now) {
  const auto hash = hashes_.find(user);
  if (hash == hashes_.end()) return false;
  const std::string digest = sha256(hash->second + password);
  // A user has one password, so once it is known, no other needs hashing.
  if (const auto known = verified_.find(user); known != verified_.end()) {
    return equal_in_constant_time(digest, known->second);
  }
  if (paid_until_ >= now + kGuessBurst * kGuessPeriod) return false;
  if (!hashes_to(password, hash->second)) {
    paid_until_ = std::max(paid_until_, now) + kGuessPeriod;
    return false;
  }
  verified_.emplace(user, digest);
  return true;
}

}  // namespace spillway
