#include "agent/containers/engines.h"

// GNU C++ defines this as a macro, and CRI has fields of that name.
#undef linux

#include <grpcpp/grpcpp.h>
#include <libsinsp/container_engine/containerd.h>
#include <libsinsp/container_engine/cri.h>
#include <libsinsp/container_engine/docker/docker_linux.h>
#include <libsinsp/container_engine/docker/podman.h>
#include <libsinsp/sinsp.h>
#include <spdlog/spdlog.h>

#include <chrono>
#include <exception>
#include <filesystem>
#include <system_error>
#include <utility>

#include "agent/sinsp/container_records.h"
#include "agent/system/cgroup_path.h"
#include "agent/system/text.h"

namespace spillway {
namespace {

namespace engine = libsinsp::container_engine;

constexpr std::chrono::milliseconds kCallTimeout{3000};
constexpr std::uint32_t kLongestLabelValue = 253;  // that of a pod's name

// Where an engine leaves its answer. It remembers no earlier lookup, so every one is made in full.
class Answer : public engine::container_cache_interface {
 public:
  [[nodiscard]] const std::optional<ContainerInfo>& info() const { return info_; }

  void notify_new_container(const sinsp_container_info& record,
                            sinsp_threadinfo* /*thread*/) override {
    // The CRI engine reports success even if its second question, about the pod, timed out.
    const bool lacks_its_pod = !record.m_pod_sandbox_id.empty() &&
                               record.m_pod_sandbox_labels.empty() && record.m_type != CT_DOCKER &&
                               record.m_labels.contains("io.kubernetes.pod.name");
    if (record.is_successful() && !lacks_its_pod) info_ = describe_container(record);
  }
  bool should_lookup(const std::string& /*id*/, sinsp_container_type /*type*/,
                     size_t /*engine*/) override {
    return true;
  }
  void set_lookup_status(const std::string& /*id*/, sinsp_container_type /*type*/,
                         sinsp_container_lookup::state /*state*/, size_t /*engine*/) override {}
  [[nodiscard]] sinsp_container_info::ptr_t get_container(
      const std::string& /*id*/) const override {
    return nullptr;
  }
  void add_container(const sinsp_container_info::ptr_t& /*record*/,
                     sinsp_threadinfo* /*thread*/) override {}
  void replace_container(const sinsp_container_info::ptr_t& /*record*/) override {}
  [[nodiscard]] bool container_exists(const std::string& /*id*/) const override { return false; }
  [[nodiscard]] bool async_allowed() const override { return false; }

 private:
  std::optional<ContainerInfo> info_;
};

// The containerd engine reads out of bounds when an image's name has no tag, as for a container
// that was started from a directory. It must never be asked about one.
bool has_tagged_image(const std::string& socket_path, const std::string& full_id) {
  namespace api = ContainerdContainerService;
  grpc::ClientContext context;
  context.AddMetadata("containerd-namespace", "default");
  context.set_deadline(std::chrono::system_clock::now() + kCallTimeout);
  api::ListContainersRequest request;
  request.add_filters("id==" + full_id);
  api::ListContainersResponse response;
  const auto stub = api::Containers::NewStub(
      grpc::CreateChannel("unix://" + socket_path, grpc::InsecureChannelCredentials()));
  return stub->List(&context, request, &response).ok() && response.containers_size() == 1 &&
         response.containers(0).image().find(':') != std::string::npos;
}

}  // namespace

ContainerEngines::ContainerEngines(RuntimeSockets sockets)
    : sockets_(std::move(sockets)), inspector_(std::make_unique<sinsp>()) {
  inspector_->set_cri_timeout(kCallTimeout.count());
  inspector_->set_query_docker_image_info(false);
  inspector_->set_container_labels_max_len(kLongestLabelValue);
}

ContainerEngines::~ContainerEngines() = default;

std::optional<ContainerInfo> ContainerEngines::look_up(const ContainerSighting& sighting) {
  const CgroupIdentity identity = identify_cgroup(sighting.cgroup_path);
  if (identity.container_id.empty()) return std::nullopt;
  for (const RuntimeSocket& socket : sockets_.in_use) {
    std::error_code absent;
    if (!may_own(socket.api, sighting.cgroup_path) ||
        !std::filesystem::is_socket(sockets_.host_root + socket.path, absent)) {
      continue;
    }
    try {
      if (std::optional<ContainerInfo> info = ask(socket, identity.full_container_id)) {
        if (info->pod_uid.empty()) info->pod_uid = identity.pod_uid;
        return info;
      }
    } catch (const std::exception& error) {
      spdlog::debug("cannot read what {} says of container {}: {}", socket.path, sighting.id,
                    printable(error.what()));
    }
  }
  return std::nullopt;
}

// An engine takes the id from a thread's cgroup, and knows fewer layouts than identify_cgroup, so
// each is shown a made-up thread in the layout that it knows best. Podman's is that of root's
// containers: for a user's, the engine would trust a socket that the user controls.
std::optional<ContainerInfo> ContainerEngines::ask(const RuntimeSocket& socket,
                                                   const std::string& full_id) {
  Answer answer;
  const auto resolve = [&](engine::container_engine_base&& runtime, const std::string& prefix) {
    const auto thread = inspector_->build_threadinfo();
    thread->set_cgroups(sinsp_threadinfo::cgroups_t{{"cpu", prefix + full_id}});
    runtime.resolve(thread.get(), /*query_os_for_missing_info=*/true);
  };
  switch (socket.api) {
    case RuntimeApi::kCri:
      resolve(engine::cri(answer, socket.path, 0), "/");
      break;
    case RuntimeApi::kDocker:
      engine::docker_linux::set_docker_sock(socket.path);
      resolve(engine::docker_linux(answer), "/");
      break;
    case RuntimeApi::kPodman:
      engine::podman::set_api_sock(socket.path);
      resolve(engine::podman(answer), "/libpod-");
      break;
    case RuntimeApi::kContainerd:
      if (!has_tagged_image(sockets_.host_root + socket.path, full_id)) break;
      engine::containerd::set_socket_paths({socket.path});
      resolve(engine::containerd(answer, 0), "/default/");
      break;
  }
  return answer.info();
}

}  // namespace spillway
