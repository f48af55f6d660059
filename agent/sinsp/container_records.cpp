#include "agent/sinsp/container_records.h"

#include <libsinsp/sinsp.h>

#include <array>
#include <cstddef>
#include <map>
#include <memory>
#include <string_view>
#include <utility>

#include "agent/containers/workload.h"
#include "agent/system/text.h"

namespace spillway {
namespace {

using Labels = std::map<std::string, std::string>;

constexpr std::size_t kMostLabels = 64;
constexpr std::size_t kLongestTextBytes = 512;

constexpr const char* kPodLabel = "io.kubernetes.pod.name";
constexpr const char* kPodUidLabel = "io.kubernetes.pod.uid";
constexpr const char* kNamespaceLabel = "io.kubernetes.pod.namespace";
constexpr const char* kSandboxLabel = "io.kubernetes.sandbox.id";

// As the container.type field spells them.
constexpr std::array<std::pair<sinsp_container_type, std::string_view>, 5> kRuntimes{{
    {CT_DOCKER, "docker"},
    {CT_PODMAN, "podman"},
    {CT_CONTAINERD, "containerd"},
    {CT_CRIO, "cri-o"},
    {CT_CRI, "cri"},
}};

std::string clean(std::string_view text) { return repair_utf8(text.substr(0, kLongestTextBytes)); }

std::string label(const Labels& labels, const char* key) {
  const auto found = labels.find(key);
  return found == labels.end() ? "" : clean(found->second);
}

std::string name_of(const sinsp_container_info& record) {
  if (record.is_pod_sandbox()) return "POD";  // as the kubelet's own metrics have named it
  for (const char* key : {"io.kubernetes.container.name", "nerdctl/name"}) {
    if (std::string name = label(record.m_labels, key); !name.empty()) return name;
  }
  return clean(record.m_name);
}

}  // namespace

ContainerInfo describe_container(const sinsp_container_info& record) {
  ContainerInfo container;
  container.id = clean(record.m_id);
  for (const auto& [type, name] : kRuntimes) {
    if (type == record.m_type) container.runtime = name;
  }
  container.name = name_of(record);
  container.image = clean(record.m_image);
  container.pod = label(record.m_labels, kPodLabel);
  container.pod_uid = label(record.m_labels, kPodUidLabel);
  container.kubernetes_namespace = label(record.m_labels, kNamespaceLabel);
  if (!container.pod.empty()) {
    container.workload = clean(workload_of(container.pod, record.m_pod_sandbox_labels));
  }
  for (const Labels* labels : {&record.m_pod_sandbox_labels, &record.m_labels}) {
    for (const auto& [key, value] : *labels) {
      if (container.labels.size() == kMostLabels) break;
      container.labels.emplace(clean(key), clean(value));
    }
  }
  return container;
}

void add_container_record(sinsp& inspector, const ContainerInfo& container) {
  auto record = std::make_shared<sinsp_container_info>();
  record->m_id = container.id;
  for (const auto& [type, name] : kRuntimes) {
    if (name == container.runtime) record->m_type = type;
  }
  record->m_name = container.name;
  record->m_image = container.image;
  record->m_created_time = 0;
  std::string registry;
  std::string port;
  sinsp_utils::split_container_image(container.image, registry, port, record->m_imagerepo,
                                     record->m_imagetag, record->m_imagedigest,
                                     /*split_repo=*/false);
  record->m_labels = container.labels;
  if (!container.pod.empty() || !container.pod_uid.empty()) {
    record->m_pod_sandbox_labels = container.labels;
    record->m_labels[kPodLabel] = container.pod;
    record->m_labels[kPodUidLabel] = container.pod_uid;
    record->m_labels[kNamespaceLabel] = container.kubernetes_namespace;
    // No k8s.* field has a value unless the record names a sandbox.
    const std::string sandbox = label(container.labels, kSandboxLabel);
    record->m_pod_sandbox_id = sandbox.empty() ? container.id : sandbox;
  }
  record->set_lookup_status(sinsp_container_lookup::state::SUCCESSFUL);
  // add_container would also note the id in a table of lookups, from which nothing is ever removed.
  (*inspector.m_container_manager.get_containers())[container.id] = std::move(record);
}

void remove_container_record(sinsp& inspector, const std::string& id) {
  inspector.m_container_manager.get_containers()->erase(id);
}

std::optional<ContainerInfo> find_container_record(sinsp& inspector, const std::string& id) {
  const sinsp_container_info::ptr_t record = inspector.m_container_manager.get_container(id);
  if (!record || !record->is_successful()) return std::nullopt;
  return describe_container(*record);
}

}  // namespace spillway
