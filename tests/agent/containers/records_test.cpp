#include <gtest/gtest.h>
#include <libsinsp/sinsp.h>

#include "agent/sinsp/container_records.h"

namespace spillway {
namespace {

TEST(ContainerRecords, KeepAPodUntilItIsRemoved) {
  sinsp inspector;
  ContainerInfo added;
  added.id = "aaaaaaaaaaaa";
  added.runtime = "cri-o";
  added.pod = "web-7d4b9c6f5-x2k8p";
  added.kubernetes_namespace = "retail";
  added.labels = {{"pod-template-hash", "7d4b9c6f5"}};
  for (int i = 0; i < 100; ++i) added.labels["z" + std::to_string(i)] = "value";
  add_container_record(inspector, added);

  const ContainerInfo found = find_container_record(inspector, added.id).value_or(ContainerInfo{});
  EXPECT_EQ(found.runtime, "cri-o");
  EXPECT_EQ(found.pod, added.pod);
  EXPECT_EQ(found.kubernetes_namespace, "retail");
  EXPECT_EQ(found.workload, "web");
  EXPECT_EQ(found.labels.size(), 64U);

  remove_container_record(inspector, added.id);
  EXPECT_FALSE(find_container_record(inspector, added.id));
}

}  // namespace
}  // namespace spillway
