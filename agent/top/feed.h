#pragma once

#include <memory>
#include <vector>

#include "agent/client/connection.h"
#include "agent/top/model.h"

namespace spillway::top {

// Reads an agent's samples on a thread of its own, so that keys never wait for the agent.
class Feed {
 public:
  // Returns once the first sample is here, and throws if none comes.
  explicit Feed(const ConnectOptions& options);
  ~Feed();

  // The samples since the last call. Throws once the agent has gone away.
  std::vector<Sample> take();

 private:
  class Stream;

  std::unique_ptr<Stream> stream_;
};

}  // namespace spillway::top
