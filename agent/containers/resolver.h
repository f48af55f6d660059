#pragma once

#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "agent/analyzer/container_info.h"
#include "config/settings.h"

namespace spillway {

// Asks the container runtimes about containers, on a thread of its own, so that no method waits for
// a runtime. With no socket in use it starts no thread.
class ContainerResolver {
 public:
  // libsinsp keeps the sockets' paths in globals, so there is one resolver at a time, and HOST_ROOT
  // in the environment must already agree with `host_root`.
  ContainerResolver(const ContainerSettings& settings, bool whole_host,
                    const std::string& host_root);
  // Abandons a lookup that does not end within a moment.
  ~ContainerResolver();
  ContainerResolver(const ContainerResolver&) = delete;
  ContainerResolver& operator=(const ContainerResolver&) = delete;

  // Ask once for each container: the resolver retries by itself. One that no runtime knows is never
  // answered.
  void request(ContainerSighting sighting);
  std::vector<ContainerInfo> take_answers();

 private:
  class Worker;

  std::shared_ptr<Worker> worker_;  // shared with the thread, which may outlive the resolver
  std::thread thread_;
};

}  // namespace spillway
