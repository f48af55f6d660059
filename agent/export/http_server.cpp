#include "agent/export/http_server.h"

#include <fmt/core.h>
#include <microhttpd.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <optional>
#include <set>
#include <stdexcept>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "agent/export/basic_auth.h"
#include "agent/system/descriptor.h"
#include "agent/system/text.h"
#include "agent/system/tls_files.h"
#include "config/values.h"

namespace spillway {
namespace {

constexpr unsigned kIdleTimeoutSeconds = 10;
constexpr std::size_t kBytesPerConnection = std::size_t{32} << 10U;  // bounds a request's headers
constexpr int kSendBufferBytes = 128 << 10;  // or the kernel lets a stuck client pin megabytes
// Dropped clients count against libmicrohttpd's own limit until its next turn.
constexpr unsigned kConnectionLimit = 2 * HttpServer::kMaxClients;
constexpr const char* kTlsVersions = "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2";

TlsPems read_pems(const WebSecurity& security) {
  return read_tls(security.tls, "tls_server_config's ");
}

std::runtime_error cannot_listen(const HostPort& address, std::string_view cause,
                                 std::string_view remedy) {
  return std::runtime_error(fmt::format("cannot listen on {}: {}; {}",
                                        printable(format_listen_address(address)), cause, remedy));
}

std::string_view remedy_for(int error) {
  if (error == EADDRINUSE) {
    return "stop the program that has the port, choose another with --listen, or use --listen off";
  }
  if (error == EACCES) return "give --listen a port above 1023";
  return "give --listen an address of this machine";
}

Descriptor listen_on(const HostPort& address) {
  addrinfo hints{};
  hints.ai_flags = AI_PASSIVE | AI_NUMERICSERV;
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  const int result = ::getaddrinfo(address.host.empty() ? nullptr : address.host.c_str(),
                                   std::to_string(address.port).c_str(), &hints, &found);
  if (result != 0) throw cannot_listen(address, ::gai_strerror(result), remedy_for(EADDRNOTAVAIL));
  const std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)> candidates(found, ::freeaddrinfo);

  int error = 0;
  // A name's next address is no way round a port in use: scrapers would reach the other program.
  for (const addrinfo* at = found; at != nullptr && error != EADDRINUSE; at = at->ai_next) {
    Descriptor listener(::socket(at->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    const auto set = [&](int option, int value) {
      return ::setsockopt(listener.get(), SOL_SOCKET, option, &value, sizeof value) == 0;
    };
    if (listener && set(SO_REUSEADDR, 1) && set(SO_SNDBUF, kSendBufferBytes) &&
        ::bind(listener.get(), at->ai_addr, at->ai_addrlen) == 0 &&
        ::listen(listener.get(), SOMAXCONN) == 0) {
      return listener;
    }
    error = errno;
  }
  throw cannot_listen(address, std::generic_category().message(error), remedy_for(error));
}

std::uint16_t port_of(const Descriptor& listener) {
  static_assert(offsetof(sockaddr_in, sin_port) == offsetof(sockaddr_in6, sin6_port));
  sockaddr_in6 address{};
  socklen_t size = sizeof address;
  ::getsockname(listener.get(), reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

HttpResponse plain_text(int status, std::string text) {
  return {status, "text/plain; charset=utf-8", std::make_shared<std::string>(std::move(text))};
}

// The open connections, oldest first, each with the body that it is being sent.
class Clients {
 public:
  void add(MHD_Connection* connection) {
    clients_.push_back({connection, nullptr, false});
    enforce_limits(connection);
  }

  // Keeps `body` alive until the connection is removed.
  void pin(MHD_Connection* connection, std::shared_ptr<const std::string> body) {
    const auto client = std::find_if(clients_.begin(), clients_.end(),
                                     [&](const Client& c) { return c.connection == connection; });
    client->body = std::move(body);
    enforce_limits(connection);
  }

  void remove(MHD_Connection* connection) {
    std::erase_if(clients_, [&](const Client& c) { return c.connection == connection; });
  }

  std::uint64_t dropped() const { return dropped_; }  // from any thread

 private:
  struct Client {
    MHD_Connection* connection;
    std::shared_ptr<const std::string> body;
    bool dropped;
  };

  // Admits clients from the newest back. The first body is free, so that any size can be served.
  void enforce_limits(const MHD_Connection* spared) {
    std::size_t admitted = 0;
    std::size_t pinned_bytes = 0;
    std::set<const std::string*> bodies;
    // NOLINTNEXTLINE(modernize-loop-convert): newest first
    for (auto client = clients_.rbegin(); client != clients_.rend(); ++client) {
      if (client->dropped) continue;
      const std::string* body = client->body.get();
      const std::size_t bytes = body == nullptr || bodies.contains(body) ? 0 : body->size();
      const bool too_large =
          bytes > 0 && pinned_bytes > 0 && pinned_bytes + bytes > HttpServer::kMaxPinnedBytes;
      if (client->connection != spared && (admitted >= HttpServer::kMaxClients || too_large)) {
        drop(*client);
        continue;
      }
      ++admitted;
      pinned_bytes += bytes;
      bodies.insert(body);
    }
  }

  // libmicrohttpd sees the hang-up on its next turn and closes the socket. With no lingering, that
  // frees the unsent data too.
  void drop(Client& client) {
    const int socket =
        MHD_get_connection_info(client.connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    const linger none{1, 0};
    ::setsockopt(socket, SOL_SOCKET, SO_LINGER, &none, sizeof none);
    ::shutdown(socket, SHUT_RDWR);
    client.dropped = true;
    ++dropped_;
  }

  std::vector<Client> clients_;
  std::atomic<std::uint64_t> dropped_ = 0;
};

}  // namespace

// After construction, only libmicrohttpd's thread touches the routes and clients.
class HttpServer::Daemon {
 public:
  Daemon(const HostPort& address, Routes routes, const WebSecurity& security)
      : routes_(std::move(routes)), pems_(read_pems(security)) {
    if (!security.users.empty()) auth_.emplace(security);
    const bool tls = !pems_.certificate.empty();
    std::array<MHD_OptionItem, 4> tls_options{};  // zero is MHD_OPTION_END
    if (tls) {
      tls_options[0] = {MHD_OPTION_HTTPS_MEM_CERT, 0, pems_.certificate.data()};
      tls_options[1] = {MHD_OPTION_HTTPS_MEM_KEY, 0, pems_.key.data()};
      tls_options[2] = {MHD_OPTION_HTTPS_PRIORITIES, 0, const_cast<char*>(kTlsVersions)};
    }
    const unsigned flags =
        MHD_USE_EPOLL_INTERNAL_THREAD | MHD_USE_ITC | (tls ? MHD_USE_TLS : MHD_NO_FLAG);
    Descriptor listener = listen_on(address);
    port_ = port_of(listener);

    // The new thread inherits this mask, which leaves signals to the thread that waits for them.
    sigset_t all;
    sigset_t previous;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &previous);
    daemon_ = MHD_start_daemon(flags, 0, nullptr, nullptr, &on_request, this,            //
                               MHD_OPTION_LISTEN_SOCKET, listener.release(),             //
                               MHD_OPTION_NOTIFY_CONNECTION, &on_connection, this,       //
                               MHD_OPTION_CONNECTION_LIMIT, kConnectionLimit,            //
                               MHD_OPTION_CONNECTION_MEMORY_LIMIT, kBytesPerConnection,  //
                               MHD_OPTION_CONNECTION_TIMEOUT, kIdleTimeoutSeconds,       //
                               MHD_OPTION_ARRAY, tls_options.data(), MHD_OPTION_END);
    ::pthread_sigmask(SIG_SETMASK, &previous, nullptr);
    if (daemon_ == nullptr) {
      throw cannot_listen(address, "the HTTP server did not start",
                          tls ? "check that GnuTLS supports the certificate and its key"
                              : "raise the limits on threads and open files");
    }
  }
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;
  ~Daemon() { MHD_stop_daemon(daemon_); }

  std::uint16_t port() const { return port_; }
  std::uint64_t dropped_clients() const { return clients_.dropped(); }

 private:
  static void on_connection(void* self, MHD_Connection* connection, void** /*context*/,
                            MHD_ConnectionNotificationCode code) noexcept {
    Clients& clients = static_cast<Daemon*>(self)->clients_;
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
      clients.add(connection);
    } else {
      clients.remove(connection);
    }
  }

  // Answers as soon as the headers are in, so that no request body is ever read.
  static MHD_Result on_request(void* self, MHD_Connection* connection, const char* path,
                               const char* method, const char* /*version*/, const char* /*upload*/,
                               std::size_t* /*upload_bytes*/, void** /*context*/) noexcept {
    auto& daemon = *static_cast<Daemon*>(self);
    if (!daemon.admits(connection)) {
      return daemon.send(connection,
                         plain_text(MHD_HTTP_UNAUTHORIZED, "Give a user and password.\n"));
    }
    return daemon.send(connection, daemon.respond(method, path));
  }

  bool admits(MHD_Connection* connection) {
    if (!auth_) return true;
    char* password = nullptr;
    char* user = MHD_basic_auth_get_username_password(connection, &password);
    const bool admitted = user != nullptr && password != nullptr &&
                          auth_->admits(user, password, BasicAuth::Clock::now());
    MHD_free(user);
    MHD_free(password);
    return admitted;
  }

  HttpResponse respond(std::string_view method, const std::string& path) const {
    if (method != MHD_HTTP_METHOD_GET && method != MHD_HTTP_METHOD_HEAD) {
      return plain_text(MHD_HTTP_METHOD_NOT_ALLOWED, "Method not allowed; use GET or HEAD.\n");
    }
    const auto route = routes_.find(path);
    if (route == routes_.end()) {
      std::string text = "Not found. This server has:\n";
      for (const auto& known : routes_) text += known.first + '\n';
      return plain_text(MHD_HTTP_NOT_FOUND, std::move(text));
    }
    try {
      return route->second();
    } catch (const std::exception& error) {
      return plain_text(MHD_HTTP_INTERNAL_SERVER_ERROR, printable(error.what()) + '\n');
    }
  }

  MHD_Result send(MHD_Connection* connection, const HttpResponse& response) {
    clients_.pin(connection, response.body);
    const std::string_view body = response.body ? *response.body : std::string_view();
    MHD_Response* reply = MHD_create_response_from_buffer(
        body.size(), const_cast<char*>(body.data()), MHD_RESPMEM_PERSISTENT);
    if (reply == nullptr) return MHD_NO;
    MHD_add_response_header(reply, MHD_HTTP_HEADER_CONNECTION, "close");
    MHD_add_response_header(reply, MHD_HTTP_HEADER_CONTENT_TYPE, response.content_type.c_str());
    if (response.status == MHD_HTTP_METHOD_NOT_ALLOWED) {
      MHD_add_response_header(reply, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    }
    if (response.status == MHD_HTTP_UNAUTHORIZED) {
      MHD_add_response_header(reply, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Basic realm=\"spillway\"");
    }
    const MHD_Result result =
        MHD_queue_response(connection, static_cast<unsigned>(response.status), reply);
    MHD_destroy_response(reply);
    return result;
  }

  Routes routes_;
  TlsPems pems_;
  std::optional<BasicAuth> auth_;
  Clients clients_;
  std::uint16_t port_ = 0;
  MHD_Daemon* daemon_ = nullptr;
};

void check_web_security(const WebSecurity& security) { read_pems(security); }

HttpServer::HttpServer(const HostPort& address, Routes routes, const WebSecurity& security)
    : daemon_(std::make_unique<Daemon>(address, std::move(routes), security)) {}

HttpServer::~HttpServer() = default;

std::uint16_t HttpServer::port() const { return daemon_->port(); }

std::uint64_t HttpServer::dropped_clients() const { return daemon_->dropped_clients(); }

}  // namespace spillway
