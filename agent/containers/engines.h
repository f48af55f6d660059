#pragma once

#include <memory>
#include <optional>
#include <string>

#include "agent/analyzer/container_info.h"
#include "agent/containers/sockets.h"

class sinsp;

namespace spillway {

// libsinsp's container engines, driven one blocking lookup at a time. Each lookup connects afresh,
// so a runtime may start or restart at any time.
class ContainerEngines {
 public:
  explicit ContainerEngines(RuntimeSockets sockets);
  ~ContainerEngines();
  ContainerEngines(const ContainerEngines&) = delete;
  ContainerEngines& operator=(const ContainerEngines&) = delete;

  // Waits some seconds for a runtime that hangs.
  std::optional<ContainerInfo> look_up(const ContainerSighting& sighting);

 private:
  std::optional<ContainerInfo> ask(const RuntimeSocket& socket, const std::string& full_id);

  RuntimeSockets sockets_;
  std::unique_ptr<sinsp> inspector_;  // never opened: the engines want threads that belong to one
};

}  // namespace spillway
