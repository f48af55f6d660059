#include "agent/client/stub.h"

#include <fmt/core.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>
#include <unistd.h>

#include <system_error>

#include "agent/api/transport.h"

namespace spillway {
namespace {

constexpr int kLargestReplyBytes = 256 << 20;

bool uses_tls(const TlsFiles& tls) {
  return !tls.certificate.empty() || !tls.key.empty() || !tls.ca.empty();
}

std::shared_ptr<grpc::ChannelCredentials> credentials(const TlsFiles& tls) {
  if (!uses_tls(tls)) return grpc::InsecureChannelCredentials();
  const TlsPems pems = read_tls(tls, "--tls-");
  return grpc::SslCredentials({pems.ca, pems.key, pems.certificate});
}

std::string why_unavailable(const grpc::Status& status, const ConnectOptions& options) {
  std::string cause = status.error_message();
  constexpr std::string_view kLastError = "last error: UNKNOWN: ";
  if (const std::size_t at = cause.find(kLastError); at != std::string::npos) {
    cause.erase(0, at + kLastError.size());
  }
  const std::string path = parse_api_address(options.address).path;
  if (!path.empty() && access(path.c_str(), W_OK) != 0) {
    if (errno == EACCES) return "permission denied; run this as the agent's user";
    cause = std::generic_category().message(errno);
  }
  std::string_view remedy = "check that it runs with --grpc, and that --connect names that address";
  if (uses_tls(options.tls)) {
    remedy = "check the address, and that each side's CA signed the other's certificate";
  } else if (path.empty()) {
    remedy = "check the address, and give --tls-certificate, --tls-key and --tls-ca if it uses TLS";
  }
  return fmt::format("{}; {}", cause, remedy);
}

}  // namespace

std::unique_ptr<v1::Agent::Stub> connect(const ConnectOptions& options) {
  const bool is_tcp = parse_api_address(options.address).path.empty();
  adopt_grpc_log();
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // The agent pays for answering pings, and a growing window would only queue stale messages.
  arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  arguments.SetMaxReceiveMessageSize(kLargestReplyBytes);
  const std::string target = is_tcp ? "dns:///" + options.address : options.address;
  return v1::Agent::NewStub(grpc::CreateCustomChannel(target, credentials(options.tls), arguments));
}

void throw_unless_ok(const grpc::Status& status, const ConnectOptions& options) {
  const auto failure = [&](std::string_view what) {
    return std::runtime_error(fmt::format("the agent at {} {}", options.address, what));
  };
  switch (status.error_code()) {
    case grpc::OK:
      return;
    case grpc::INVALID_ARGUMENT:
      throw SettingsError(status.error_message());
    case grpc::UNAVAILABLE:
      throw failure("is unavailable: " + why_unavailable(status, options));
    case grpc::DEADLINE_EXCEEDED:
      throw failure("did not answer in time; check that it is not stopped");
    case grpc::UNIMPLEMENTED:
      throw failure("does not know this request; use a client of the agent's version");
    default:
      throw failure("failed the request: " + status.error_message());
  }
}

}  // namespace spillway
