#pragma once

#include <optional>
#include <string>

#include "agent/analyzer/container_info.h"

class sinsp;
class sinsp_container_info;

namespace spillway {

// An inspector's own table of containers, which the container.* and k8s.* filter fields read and
// which captures carry. Adding replaces any record of the same id.
void add_container_record(sinsp& inspector, const ContainerInfo& container);
void remove_container_record(sinsp& inspector, const std::string& id);
std::optional<ContainerInfo> find_container_record(sinsp& inspector, const std::string& id);

// The result is valid UTF-8 and of bounded size, whatever the record holds.
ContainerInfo describe_container(const sinsp_container_info& record);

}  // namespace spillway
