#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "agent/containers/lookup_queue.h"
#include "agent/containers/sockets.h"
#include "agent/containers/workload.h"

namespace spillway {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(Workload, IsTheOwnerOfEachKindOfPod) {
  EXPECT_EQ(workload_of("web-api-7d4b9c6f5-x2k8p", {{"pod-template-hash", "7d4b9c6f5"}}),
            "web-api");
  EXPECT_EQ(workload_of("db-main-12", {{"statefulset.kubernetes.io/pod-name", "db-main-12"}}),
            "db-main");
  EXPECT_EQ(workload_of("kube-proxy-x2k8p", {{"pod-template-generation", "3"}}), "kube-proxy");
  EXPECT_EQ(workload_of("migrate-2-x2k8p", {{"job-name", "migrate-2"}}), "migrate-2");
  EXPECT_EQ(
      workload_of("backup-29012345-x2k8p", {{"batch.kubernetes.io/job-name", "backup-29012345"}}),
      "backup");
  EXPECT_EQ(workload_of("debug-shell", {{"app", "debug"}}), "");
}

TEST(Workload, SurvivesTheCutOfALongName) {
  for (std::size_t length = 45; length <= 58; ++length) {
    const std::string deployment(length, 'a');
    const std::string pod = (deployment + "-7d4b9c6f5-").substr(0, 58) + "x2k8p";
    EXPECT_EQ(workload_of(pod, {{"pod-template-hash", "7d4b9c6f5"}}), deployment) << pod;
  }
}

TEST(Sockets, OnlyTheWholeHostUsesTheUsualPaths) {
  EXPECT_THAT(choose_sockets({}, false, "/").in_use, IsEmpty());
  ContainerSettings settings;
  settings.podman_socket = "/p.sock";
  const RuntimeSocket podman{RuntimeApi::kPodman, "/p.sock"};
  EXPECT_THAT(choose_sockets(settings, false, "/").in_use, ElementsAre(podman));
  settings.cri_socket = settings.containerd_socket = "off";
  EXPECT_THAT(choose_sockets(settings, true, "/").in_use,
              ElementsAre(RuntimeSocket{RuntimeApi::kDocker, "/run/docker.sock"}, podman));
}

TEST(LookupQueue, DoublesTheDelayAndThenGivesUp) {
  LookupQueue queue;
  LookupQueue::Clock::time_point now;
  queue.add({}, now);
  auto delay = LookupQueue::kFirstDelay;
  unsigned attempts = 0;
  while (auto lookup = queue.take_due(now)) {
    ++attempts;
    queue.retry(*lookup, now);
    now += delay;
    EXPECT_FALSE(queue.take_due(now - std::chrono::milliseconds(1)));
    delay *= 2;
  }
  EXPECT_EQ(attempts, 1 + LookupQueue::kMostRetries);
  EXPECT_FALSE(queue.next_due());
}

TEST(LookupQueue, WhenFullPrefersANewContainerToARetry) {
  LookupQueue queue;
  const LookupQueue::Clock::time_point now;
  queue.retry({.sighting = {"old", ""}}, now);
  for (std::size_t i = 0; i < LookupQueue::kCapacity; ++i) queue.add({"new", ""}, now);
  std::size_t taken = 0;
  while (auto lookup = queue.take_due(now + std::chrono::hours(1))) {
    EXPECT_EQ(lookup->sighting.id, "new");
    ++taken;
  }
  EXPECT_EQ(taken, LookupQueue::kCapacity);
}

}  // namespace
}  // namespace spillway
