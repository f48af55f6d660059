#include "agent/api/transport.h"

#include <grpc/support/log.h>
#include <spdlog/spdlog.h>
#include <sys/un.h>

#include <charconv>

#include "agent/system/text.h"

namespace spillway {
namespace {

constexpr std::string_view kUnixPrefix = "unix:";

}  // namespace

ApiAddress parse_api_address(const std::string& text) {
  ApiAddress address;
  if (text.starts_with(kUnixPrefix)) {
    address.path = text.substr(kUnixPrefix.size());
    if (address.path.starts_with("///")) address.path.erase(0, 2);
    constexpr std::size_t kLongest = sizeof(sockaddr_un::sun_path) - 1;
    if (!address.path.empty() && address.path.size() <= kLongest) return address;
    throw SettingsError(
        fmt::format("{} cannot name a socket; give a path of 1 to {} bytes", text, kLongest));
  }
  if (const std::size_t colon = text.rfind(':'); colon != std::string::npos && colon > 0) {
    std::string& host = address.tcp.host = text.substr(0, colon);
    if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
    const char* end = text.data() + text.size();
    const auto parsed = std::from_chars(text.data() + colon + 1, end, address.tcp.port);
    if (parsed.ec == std::errc() && parsed.ptr == end) return address;
  }
  throw SettingsError(fmt::format("'{}' is not an address; write unix:PATH or HOST:PORT", text));
}

void adopt_grpc_log() {
  gpr_set_log_function([](gpr_log_func_args* line) {
    if (spdlog::should_log(spdlog::level::debug)) {
      spdlog::debug("gRPC: {}", printable(line->message));
    }
  });
}

}  // namespace spillway
