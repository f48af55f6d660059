#include "agent/api/acceptor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <chrono>
#include <system_error>

namespace spillway {
namespace {

constexpr std::size_t kMostConnections = 32;
constexpr int kSendBufferBytes = 128 << 10;
// Bounds the CPU that handshakes take, and that of retrying when descriptors have run out.
constexpr std::chrono::milliseconds kAcceptGap{50};

}  // namespace

Acceptor::Acceptor(int listening_fd, Handler handler)
    : listening_fd_(listening_fd), handler_(std::move(handler)), stop_(eventfd(0, EFD_CLOEXEC)) {
  if (!stop_) throw std::system_error(errno, std::generic_category(), "cannot serve gRPC");
  thread_ = std::thread([this] { run(); });
}

void Acceptor::stop_accepting() {
  if (!thread_.joinable()) return;
  eventfd_write(stop_.get(), 1);
  thread_.join();
}

void Acceptor::cut_connections() {
  for (const Descriptor& connection : connections_) shutdown(connection.get(), SHUT_RDWR);
  connections_.clear();
}

void Acceptor::run() {
  constexpr std::size_t kFirstConnection = 2;
  while (true) {
    std::vector<pollfd> watched{{stop_.get(), POLLIN, 0}, {listening_fd_, POLLIN, 0}};
    // Asking for no event still reports the hang-up, which gRPC causes when it is done with one.
    for (const Descriptor& connection : connections_) watched.push_back({connection.get(), 0, 0});
    if (poll(watched.data(), watched.size(), -1) < 0) continue;
    if (watched[0].revents != 0) return;
    for (std::size_t i = 0; i < connections_.size(); ++i) {
      if (watched[kFirstConnection + i].revents != 0) connections_[i] = Descriptor();
    }
    std::erase_if(connections_, [](const Descriptor& connection) { return !connection; });
    if (watched[1].revents != 0) {
      accept_one();
      std::this_thread::sleep_for(kAcceptGap);
    }
  }
}

void Acceptor::accept_one() {
  Descriptor connection(accept4(listening_fd_, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (!connection) return;
  if (connections_.size() >= kMostConnections) {
    ++refused_;
    return;
  }
  Descriptor duplicate(fcntl(connection.get(), F_DUPFD_CLOEXEC, 0));
  if (!duplicate) return;
  setsockopt(connection.get(), SOL_SOCKET, SO_SNDBUF, &kSendBufferBytes, sizeof(kSendBufferBytes));
  connections_.push_back(std::move(duplicate));
  handler_(std::move(connection));
}

}  // namespace spillway
