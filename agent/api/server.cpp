#include "agent/api/server.h"

#include <grpc/grpc.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <spdlog/spdlog.h>

#include <csignal>
#include <future>
#include <optional>

#include "agent/api/acceptor.h"
#include "agent/api/listening_socket.h"
#include "agent/api/services.h"

namespace spillway {
namespace {

constexpr int kMostThreads = Handlers::kMostStreams + 8;
constexpr int kLargestRequestBytes = 64 << 10;
constexpr std::size_t kBufferBytes = 32 << 20;
constexpr int kHandshakeMilliseconds = 5'000;
constexpr int kIdleMilliseconds = 300'000;
constexpr std::chrono::milliseconds kFarewell{300};

// Threads inherit their maker's mask, and the agent's signals must reach the loop alone.
class BlockedSignals {
 public:
  BlockedSignals() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

std::shared_ptr<grpc::ServerCredentials> credentials(const TlsFiles& tls) {
  if (tls.ca.empty()) return grpc::InsecureServerCredentials();
  const TlsPems pems = read_tls(tls, "grpc.tls.");
  grpc::SslServerCredentialsOptions options(
      GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  options.pem_root_certs = pems.ca;
  options.pem_key_cert_pairs.push_back({pems.key, pems.certificate});
  return grpc::SslServerCredentials(options);
}

void limit_resources(grpc::ServerBuilder& builder) {
  builder.SetResourceQuota(grpc::ResourceQuota().Resize(kBufferBytes).SetMaxThreads(kMostThreads));
  builder.SetSyncServerOption(grpc::ServerBuilder::NUM_CQS, 1);
  builder.SetMaxReceiveMessageSize(kLargestRequestBytes);
  // A small compressed request could unpack to any size.
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kMostThreads);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, kHandshakeMilliseconds);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, kIdleMilliseconds);
}

}  // namespace

void check_api_address(const std::string& address, const TlsFiles& tls) {
  const ApiAddress parsed = parse_api_address(address);
  const int files = !tls.certificate.empty() + !tls.key.empty() + !tls.ca.empty();
  if (files == 3) {
    read_tls(tls, "grpc.tls.");
  } else if (files > 0) {
    throw SettingsError("mutual TLS needs all of grpc.tls.certificate, key and ca; set the rest");
  } else if (parsed.path.empty() && !is_loopback(parsed.tcp.host)) {
    throw SettingsError(
        fmt::format("gRPC on {} needs mutual TLS, as it is not loopback; set "
                    "grpc.tls.certificate, key and ca, or use unix:PATH",
                    address));
  }
}

class ApiServer::Running {
 public:
  Running(Control& control, const ApiAddress& address, const TlsFiles& tls)
      : socket_(address), agent_(control, handlers_), health_(control, handlers_) {
    // Naming this symbol also keeps the library from being dropped by --as-needed.
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    limit_resources(builder);
    builder.RegisterService(&agent_).RegisterService(&health_);
    entrance_ = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD, credentials(tls));
    server_ = builder.BuildAndStart();
    if (!server_) throw std::runtime_error("cannot start gRPC; log.level: debug shows why");
    acceptor_.emplace(socket_.fd(), [this](Descriptor connection) {
      grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters parameters;
      parameters.listener_fd = socket_.fd();
      parameters.fd = connection.release();
      entrance_->HandleNewConnection(&parameters);
    });
    spdlog::info("serving gRPC on {}", printable(socket_.name()));
  }

  ~Running() {
    acceptor_->stop_accepting();
    handlers_.stop();
    const auto stopped = std::async(std::launch::async, [this] { server_->Shutdown(); });
    stopped.wait_for(kFarewell);
    acceptor_->cut_connections();
    stopped.wait();
  }

  std::uint64_t refused_clients() const { return acceptor_->refused(); }

 private:
  ListeningSocket socket_;
  Handlers handlers_;
  AgentService agent_;
  HealthService health_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> entrance_;
  std::unique_ptr<grpc::Server> server_;
  std::optional<Acceptor> acceptor_;
};

ApiServer::ApiServer(Control& control, const std::string& address, const TlsFiles& tls) {
  check_api_address(address, tls);
  adopt_grpc_log();
  const BlockedSignals blocked;
  // Never undone: after a write has blocked, the last grpc_shutdown waits out a ten-second poll.
  grpc_init();
  running_ = std::make_unique<Running>(control, parse_api_address(address), tls);
}

ApiServer::~ApiServer() = default;

std::uint64_t ApiServer::refused_clients() const { return running_->refused_clients(); }

}  // namespace spillway
