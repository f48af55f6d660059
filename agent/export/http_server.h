#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "config/settings.h"

namespace spillway {

struct HttpResponse {
  int status = 200;
  std::string content_type;
  std::shared_ptr<const std::string> body;  // sent without a copy; null is empty
};

// Throws SettingsError if the certificate or its key is unusable.
void check_web_security(const WebSecurity& security);

// Answers GET and HEAD, one request per connection, on a thread of its own that sleeps when idle.
//
// Past either limit the oldest client is dropped, rather than the newest refused, so that stuck
// clients can neither lock a scraper out nor pin unbounded memory.
class HttpServer {
 public:
  static constexpr std::size_t kMaxClients = 64;
  static constexpr std::size_t kMaxPinnedBytes = std::size_t{16} << 20U;  // in distinct bodies

  // By path. Handlers run on the server's thread, one at a time; an exception becomes a 500.
  using Routes = std::map<std::string, std::function<HttpResponse()>>;

  // Port 0 takes any free port. Throws std::runtime_error if it cannot listen, or cannot do so as
  // securely as asked.
  HttpServer(const HostPort& address, Routes routes, const WebSecurity& security = {});
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  std::uint16_t port() const;
  std::uint64_t dropped_clients() const;

 private:
  class Daemon;
  std::unique_ptr<Daemon> daemon_;
};

}  // namespace spillway
