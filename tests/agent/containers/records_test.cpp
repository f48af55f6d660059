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

TEST(ContainerRecords, RepairAndCutEveryText) {
  sinsp_container_info record;
  record.m_name = "\"\n\xff";
  record.m_image = std::string(511, 'a') + "\u00e9 and more";
  record.m_labels = {{"io.kubernetes.pod.name", "web-0\xff"},
                     {"io.kubernetes.pod.namespace", "\xc3"},
                     {"io.kubernetes.pod.uid", "\xed\xa0"},
                     {"key\xfe", "\x1b\xfe"}};
  const ContainerInfo found = describe_container(record);
  EXPECT_EQ(found.name, "\"\n\ufffd");
  EXPECT_EQ(found.image, std::string(511, 'a') + "\ufffd");
  EXPECT_EQ(found.pod, "web-0\ufffd");
  EXPECT_EQ(found.kubernetes_namespace, "\ufffd");
  EXPECT_EQ(found.pod_uid, "\ufffd\ufffd");
  EXPECT_EQ(found.labels.at("key\ufffd"), "\x1b\ufffd");
}

}  // namespace
}  // namespace spillway
