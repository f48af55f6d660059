#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <thread>
#include <vector>

#include "agent/system/descriptor.h"

namespace spillway {

// Accepts a bounded number of connections on a thread of its own, and keeps the means to cut them.
// gRPC will not close a connection in mid-write, so alone it would wait forever for a frozen peer.
class Acceptor {
 public:
  using Handler = std::function<void(Descriptor connection)>;

  Acceptor(int listening_fd, Handler handler);
  Acceptor(const Acceptor&) = delete;
  Acceptor& operator=(const Acceptor&) = delete;
  ~Acceptor() { stop_accepting(); }

  void stop_accepting();
  // Only after stop_accepting.
  void cut_connections();

  std::uint64_t refused() const { return refused_; }  // for being too many

 private:
  void run();
  void accept_one();

  int listening_fd_;
  Handler handler_;
  Descriptor stop_;
  std::vector<Descriptor> connections_;  // duplicates of the handler's
  std::atomic<std::uint64_t> refused_ = 0;
  std::thread thread_;
};

}  // namespace spillway
