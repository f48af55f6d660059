#pragma once

#include <sys/types.h>

#include <string>

#include "agent/api/transport.h"
#include "agent/system/descriptor.h"

namespace spillway {

// Decided without DNS, whose answer could change before the bind.
bool is_loopback(const std::string& host);

// A non-blocking socket that listens. gRPC's own would unlink another agent's live socket, and
// leave its mode to the umask.
class ListeningSocket {
 public:
  explicit ListeningSocket(const ApiAddress& address);
  ListeningSocket(const ListeningSocket&) = delete;
  ListeningSocket& operator=(const ListeningSocket&) = delete;
  ~ListeningSocket();

  int fd() const { return socket_.get(); }
  const std::string& name() const { return name_; }  // with the port that was really bound

 private:
  void bind_unix();
  void bind_tcp(const HostPort& address);

  std::string path_;
  ino_t inode_ = 0;  // of the file made at path_, which someone may replace
  std::string name_;
  Descriptor socket_;
};

}  // namespace spillway
