// The agent's servers and exporters, each on threads of its own.

#include <spdlog/spdlog.h>

#include "agent/loop/agent.h"
#include "config/values.h"

namespace spillway {
namespace {

std::string url_of(const HostPort& address, std::uint16_t port, bool tls = false) {
  return (tls ? "https://" : "http://") + format_listen_address(HostPort{address.host, port});
}

}  // namespace

void Agent::start_endpoints(const std::string& api_address) {
  if (api_address != "off")
    api_.emplace(static_cast<Control&>(*this), api_address, settings_.grpc.tls);
  if (settings_.otlp.endpoint) otlp_.emplace(settings_.otlp, [this] { return latest(); });
  if (const auto& address = settings_.prometheus_listen) {
    const WebSecurity security = settings_.sysdig ? settings_.sysdig->web : WebSecurity();
    http_.emplace(*address, publisher_.routes(), security);
    spdlog::info("serving metrics on {}/metrics",
                 url_of(*address, http_->port(), !security.tls.key.empty()));
  }
  if (!settings_.sysdig) return;
  start_readiness(settings_.sysdig->status);
  if (!settings_.sysdig->detail) {
    spdlog::info("files and connections are reported only with feature.mode: troubleshooting");
  }
}

void Agent::start_readiness(const HostPort& address) {
  try {
    readiness_.emplace(address,
                       HttpServer::Routes{{"/healthz", publisher_.routes().at("/healthz")}});
    spdlog::info("serving readiness on {}/healthz", url_of(address, readiness_->port()));
  } catch (const std::runtime_error& error) {
    const std::string_view message = error.what();  // its remedy is about --listen
    throw std::runtime_error(
        fmt::format("{}; stop Sysdig's agent, or change status_host or status_port",
                    message.substr(0, message.rfind(';'))));
  }
}

void Agent::count_dropped_clients() {
  Overflows& overflows = analyzer_.overflows();
  overflows.http_clients =
      (http_ ? http_->dropped_clients() : 0) + (readiness_ ? readiness_->dropped_clients() : 0);
  if (api_) overflows.grpc_clients = api_->refused_clients();
}

}  // namespace spillway
