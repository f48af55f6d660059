#include "agent/api/listening_socket.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <filesystem>
#include <memory>
#include <system_error>

#include "config/values.h"

namespace spillway {
namespace {

constexpr int kStream = SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK;
constexpr int kBacklog = 32;

[[noreturn]] void refuse(const std::string& name, std::string_view cause) {
  throw std::runtime_error(
      fmt::format("cannot serve gRPC on {}: {}; choose another address with --grpc", name, cause));
}

void require(bool succeeded, const std::string& name) {
  if (!succeeded) refuse(name, std::generic_category().message(errno));
}

std::string without_localhost(const std::string& host) {
  return host == "localhost" ? "127.0.0.1" : host;
}

void remove_if_stale(const sockaddr_un& address, const std::string& name) {
  struct stat file {};
  if (lstat(address.sun_path, &file) != 0) return;
  if (!S_ISSOCK(file.st_mode)) refuse(name, "a file that is not a socket is there");
  const Descriptor probe(socket(AF_UNIX, kStream, 0));
  // EAGAIN is a live socket with a full backlog.
  if (::connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0 ||
      errno == EAGAIN) {
    refuse(name, "another process is listening there");
  }
  require(errno == ECONNREFUSED && unlink(address.sun_path) == 0, name);
}

}  // namespace

bool is_loopback(const std::string& host) {
  if (in_addr v4{}; inet_pton(AF_INET, without_localhost(host).c_str(), &v4) == 1) {
    return ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  }
  in6_addr v6{};
  return inet_pton(AF_INET6, host.c_str(), &v6) == 1 && IN6_IS_ADDR_LOOPBACK(&v6);
}

ListeningSocket::ListeningSocket(const ApiAddress& address) : path_(address.path) {
  if (path_.empty()) {
    bind_tcp(address.tcp);
  } else {
    bind_unix();
  }
  require(listen(fd(), kBacklog) == 0, name_);
}

ListeningSocket::~ListeningSocket() {
  struct stat file {};
  if (!path_.empty() && lstat(path_.c_str(), &file) == 0 && file.st_ino == inode_) {
    unlink(path_.c_str());
  }
}

void ListeningSocket::bind_unix() {
  name_ = "unix:" + path_;
  if (const auto folder = std::filesystem::path(path_).parent_path(); !folder.empty()) {
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    if (error) refuse(name_, error.message());
  }
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  path_.copy(address.sun_path, sizeof(address.sun_path) - 1);
  remove_if_stale(address, name_);

  socket_ = Descriptor(socket(AF_UNIX, kStream, 0));
  // Linux creates the file with the socket's own mode, so it is never open to others.
  require(socket_ && fchmod(fd(), S_IRUSR | S_IWUSR) == 0, name_);
  require(bind(fd(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0, name_);
  struct stat file {};
  require(lstat(path_.c_str(), &file) == 0, name_);
  inode_ = file.st_ino;
}

void ListeningSocket::bind_tcp(const HostPort& address) {
  name_ = format_listen_address(address);
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  const int error = getaddrinfo(without_localhost(address.host).c_str(),
                                std::to_string(address.port).c_str(), &hints, &found);
  if (error != 0) refuse(name_, gai_strerror(error));
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);

  socket_ = Descriptor(socket(found->ai_family, kStream, 0));
  const int on = 1;
  require(socket_ && setsockopt(fd(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) == 0 &&
              setsockopt(fd(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) == 0,
          name_);
  require(bind(fd(), found->ai_addr, found->ai_addrlen) == 0, name_);
  sockaddr_in6 bound{};  // IPv4 keeps its port in the same place
  socklen_t size = sizeof(bound);
  require(getsockname(fd(), reinterpret_cast<sockaddr*>(&bound), &size) == 0, name_);
  name_ = format_listen_address(HostPort{address.host, ntohs(bound.sin6_port)});
}

}  // namespace spillway
