#include "filter/call.h"

#include <algorithm>
#include <cerrno>

namespace spillway {

Endpoint Endpoint::from(std::span<const std::uint8_t> address, std::uint16_t port, bool is_server) {
  constexpr std::array<std::uint8_t, 12> kMappedPrefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
  if (address.size() > kMappedPrefix.size() &&
      std::ranges::equal(address.first(kMappedPrefix.size()), kMappedPrefix)) {
    address = address.subspan(kMappedPrefix.size());
  }
  Endpoint endpoint{.port = port, .ipv6 = address.size() > 4, .is_server = is_server};
  std::ranges::copy(address, endpoint.address.begin());
  return endpoint;
}

bool is_retry(std::int64_t result) {
  constexpr int kFirstRestart = 512;  // ERESTARTSYS and its kin, which only tracers see
  constexpr int kLastRestart = 516;
  return result == -EAGAIN || result == -EINPROGRESS ||
         (result <= -kFirstRestart && result >= -kLastRestart);
}

}  // namespace spillway
