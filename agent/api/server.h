#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "agent/loop/control.h"
#include "config/settings.h"

namespace spillway {

// Throws SettingsError unless the API may be served there. TCP beyond loopback needs mutual TLS.
void check_api_address(const std::string& address, const TlsFiles& tls);

// Serves spillway.v1.Agent, health and reflection at "unix:PATH" or "HOST:PORT". Its threads take
// no signals. `control` must outlive it.
class ApiServer {
 public:
  ApiServer(Control& control, const std::string& address, const TlsFiles& tls);
  ApiServer(const ApiServer&) = delete;
  ApiServer& operator=(const ApiServer&) = delete;
  // Streams get a moment to send what they hold. No client can make it longer.
  ~ApiServer();

  std::uint64_t refused_clients() const;

 private:
  class Running;
  std::unique_ptr<Running> running_;
};

}  // namespace spillway
