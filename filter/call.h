#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "filter/totals.h"

namespace spillway {

// The server's end of a connection, and which end the traced process is.
struct Endpoint {
  std::array<std::uint8_t, 16> address{};  // IPv4 takes the first four bytes
  std::uint16_t port = 0;
  bool ipv6 = false;
  bool is_server = false;

  // An IPv4 address that an IPv6 socket reports becomes plain IPv4.
  static Endpoint from(std::span<const std::uint8_t> address, std::uint16_t port, bool is_server);
};

// One side of a kept call. With neither a path nor an endpoint, its target is unknown.
struct Transfer {
  Kind kind = Kind::kOther;
  Direction direction = Direction::kRead;
  std::string_view path;
  std::optional<Endpoint> endpoint;
  double bytes = 0;
  double weight = 1;  // how many calls it stands for
  bool is_operation = true;
};

// EAGAIN, EINPROGRESS and restarts are neither operations nor errors.
bool is_retry(std::int64_t result);

}  // namespace spillway
