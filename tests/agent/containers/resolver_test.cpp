#include "agent/containers/resolver.h"

#include <gtest/gtest.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <thread>

namespace spillway {
namespace {

constexpr std::string_view kInspection = R"({"Name": "/shop", "Image": "sha256:1",
    "Created": "2026-01-02T03:04:05Z",
    "Config": {"Image": "nginx:1.27", "Labels": {"team": "caf)"
                                         "\xe9"
                                         R"("}}})";

// Plays the part of Docker or Podman, one request at a time, on the test's own thread.
class MockRuntime {
 public:
  MockRuntime() : listener_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
    path().copy(address.sun_path, sizeof(address.sun_path) - 1);
    const timeval patience{.tv_sec = 60, .tv_usec = 0};
    setsockopt(listener_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
    EXPECT_EQ(bind(listener_, reinterpret_cast<sockaddr*>(&address), sizeof(address)), 0);
    EXPECT_EQ(listen(listener_, 1), 0);
  }
  ~MockRuntime() {
    close(listener_);
    unlink(path().c_str());
  }
  MockRuntime(const MockRuntime&) = delete;
  MockRuntime& operator=(const MockRuntime&) = delete;

  static std::string path() {
    return testing::TempDir() + "spillway-runtime-" + std::to_string(getpid());
  }

  std::string take_request() {
    client_ = accept(listener_, nullptr, nullptr);
    std::array<char, 1024> request{};
    EXPECT_GT(read(client_, request.data(), request.size() - 1), 0);
    return request.data();
  }

  void reply(const std::string& status, std::string_view body) const {
    const std::string response = "HTTP/1.0 " + status + "\r\n\r\n" + std::string(body);
    EXPECT_GT(send(client_, response.data(), response.size(), MSG_NOSIGNAL), 0);
    close(client_);
  }

 private:
  int listener_;
  int client_ = -1;
};

ContainerSighting sighting_under(const std::string& prefix) {
  return {.id = "aaaaaaaaaaaa", .cgroup_path = prefix + std::string(64, 'a') + ".scope"};
}

ContainerInfo await_answer(ContainerResolver& resolver) {
  for (int i = 0; i < 6000; ++i) {
    if (auto answers = resolver.take_answers(); !answers.empty()) return answers.front();
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return {};
}

ContainerSettings docker_only() {
  ContainerSettings settings;
  settings.docker_socket = MockRuntime::path();
  return settings;
}

TEST(Resolver, StartsNoThreadWithoutASocket) {
  const auto threads = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
  };
  const auto before = threads();
  ContainerResolver resolver({}, false, "/");
  resolver.request(sighting_under("/docker-"));
  EXPECT_LE(threads(), before);
}

TEST(Resolver, OutlastsADockerThatStartsLateAndAnswersBadly) {
  ContainerResolver resolver(docker_only(), false, "/");
  resolver.request(sighting_under("/system.slice/docker-"));
  MockRuntime docker;
  EXPECT_NE(docker.take_request().find("/containers/aaaaaaaaaaaa/json"), std::string::npos);
  docker.reply("200 OK", "[1]");
  docker.take_request();
  docker.reply("200 OK", kInspection);

  ContainerInfo container = await_answer(resolver);
  EXPECT_EQ(container.id, "aaaaaaaaaaaa");
  EXPECT_EQ(container.runtime, "docker");
  EXPECT_EQ(container.name, "shop");
  EXPECT_EQ(container.image, "nginx:1.27");
  EXPECT_EQ(container.labels["team"], "caf\uFFFD");
}

TEST(Resolver, AsksPodman) {
  MockRuntime podman;
  ContainerSettings settings;
  settings.podman_socket = MockRuntime::path();
  ContainerResolver resolver(settings, false, "/");
  resolver.request(sighting_under("/machine.slice/libpod-"));
  podman.take_request();
  podman.reply("200 OK", kInspection);

  const ContainerInfo container = await_answer(resolver);
  EXPECT_EQ(container.runtime, "podman");
  EXPECT_EQ(container.name, "shop");
}

// Returns whether the lookup's thread was left behind rather than waited for.
bool abandon_a_lookup() {
  MockRuntime docker;
  {
    ContainerResolver resolver(docker_only(), false, "/");
    resolver.request(sighting_under("/docker-"));
    docker.take_request();
  }
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}) > 1;
}

TEST(ResolverDeathTest, ExitsWithItsOwnStatusWhileARuntimeHangs) {
  EXPECT_EXIT(std::exit(abandon_a_lookup() ? 7 : 1), testing::ExitedWithCode(7), "");
}

}  // namespace
}  // namespace spillway
