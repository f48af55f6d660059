#include "agent/analyzer/program.h"

#include <arpa/inet.h>

#include <algorithm>
#include <bit>

namespace spillway {
namespace {

static_assert(PerChannel<int>::index(Kind::kNet, Direction::kWrite) + 1 == Program::kDetails);

// Details are keyed by valid text, so an endpoint's bytes are spelled as letters, two for each.
using EndpointBytes = std::array<std::uint8_t, sizeof(Endpoint)>;
using EndpointName = std::array<char, 2 * sizeof(Endpoint)>;

EndpointName encode(const Endpoint& endpoint) {
  EndpointName name{};
  auto* letter = name.begin();
  for (const std::uint8_t byte : std::bit_cast<EndpointBytes>(endpoint)) {
    *letter++ = static_cast<char>('a' + byte / 16);
    *letter++ = static_cast<char>('a' + byte % 16);
  }
  return name;
}

ConnectionDetail decode(std::string_view name, Direction direction, const Estimate& estimate) {
  if (name.size() != EndpointName().size()) return {"", std::string(name), 0, direction, estimate};
  EndpointBytes bytes{};
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    bytes[i] = (name[2 * i] - 'a') * 16 + (name[2 * i + 1] - 'a');
  }
  const auto endpoint = std::bit_cast<Endpoint>(bytes);
  std::array<char, INET6_ADDRSTRLEN> address{};
  inet_ntop(endpoint.ipv6 ? AF_INET6 : AF_INET, endpoint.address.data(), address.data(),
            address.size());
  return {endpoint.is_server ? "server" : "client", address.data(), endpoint.port, direction,
          estimate};
}

template <typename Row>
void sort_busiest_first(std::vector<Row>& rows) {
  std::ranges::stable_sort(rows, std::greater(), [](const Row& row) { return row.estimate.bytes; });
}

}  // namespace

void Program::add_sample(const Transfer& transfer) {
  const std::size_t channel = PerChannel<int>::index(transfer.kind, transfer.direction);
  if (channel >= kDetails) return;
  std::string_view name = transfer.path;
  EndpointName endpoint;
  if (transfer.endpoint) {
    endpoint = encode(*transfer.endpoint);
    name = {endpoint.data(), endpoint.size()};
  }
  details[channel].add_sample(name, transfer.bytes, transfer.weight, transfer.is_operation);
  unsettled = true;
}

std::size_t Program::names() const {
  std::size_t count = 0;
  for (const Detail& detail : details) count += detail.size();
  return count;
}

void Program::settle_details(double now_seconds, bool last) {
  for (std::size_t channel = 0; channel < kDetails; ++channel) {
    details[channel].settle(fresh.io.values[channel], now_seconds, last);
  }
}

void Program::describe_details(bool with_expired, ProgramSnapshot& snapshot) const {
  for (const Direction direction : kDirections) {
    details[PerChannel<int>::index(Kind::kFile, direction)].visit(
        with_expired, [&](std::string_view path, const Estimate& estimate) {
          snapshot.files.push_back({std::string(path), direction, estimate});
        });
    details[PerChannel<int>::index(Kind::kNet, direction)].visit(
        with_expired, [&](std::string_view name, const Estimate& estimate) {
          snapshot.connections.push_back(decode(name, direction, estimate));
        });
  }
  sort_busiest_first(snapshot.files);
  sort_busiest_first(snapshot.connections);
}

}  // namespace spillway
