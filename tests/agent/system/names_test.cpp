#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "agent/system/cgroup_path.h"
#include "agent/system/text.h"

namespace spillway {
namespace {

TEST(RepairUtf8, LeavesValidTextAlone) {
  const std::string text = "a\n\u00e9\u0800\ud7ff\ue000\U00010000\U0010ffff";
  EXPECT_EQ(repair_utf8(text), text);
}

TEST(RepairUtf8, ReplacesACutCharacterOnce) {
  EXPECT_EQ(repair_utf8("name\xe6\x97"), "name\ufffd");
  EXPECT_EQ(repair_utf8("\xf0\x9f\x98x"), "\ufffdx");
}

TEST(RepairUtf8, RejectsOverlongFormsSurrogatesAndValuesOutOfRange) {
  EXPECT_EQ(repair_utf8("\xc0\xaf"), "\ufffd\ufffd");
  EXPECT_EQ(repair_utf8("\xe0\x9f\xbf"), "\ufffd\ufffd\ufffd");
  EXPECT_EQ(repair_utf8("\xed\xa0\x80"), "\ufffd\ufffd\ufffd");
  EXPECT_EQ(repair_utf8("\xf0\x8f\xbf\xbf"), "\ufffd\ufffd\ufffd\ufffd");
  EXPECT_EQ(repair_utf8("\xf4\x90\x80\x80"), "\ufffd\ufffd\ufffd\ufffd");
  EXPECT_EQ(repair_utf8("\xff"), "\ufffd");
}

TEST(Printable, EscapesWhatCouldSteerATerminal) {
  EXPECT_EQ(printable("a\n\x1b[2J\x7f"), "a\\n\\x1b[2J\\x7f");
  EXPECT_EQ(printable("\u009b\u202e\u202c\u2066\u2069"), "\\u009b\\u202e\\u202c\\u2066\\u2069");
  EXPECT_EQ(printable("caf\u00e9\x9b"), "caf\u00e9\ufffd");
}

std::string id() { return "0123456789ab" + std::string(52, 'c'); }
std::string outer_id() { return std::string(64, 'f'); }
constexpr const char* kUid = "11111111-2222-3333-4444-555555555555";

std::string pod_slice() {
  return "kubepods-burstable-pod11111111_2222_3333_4444_555555555555.slice";
}
CgroupIdentity container(const std::string& pod = "") { return {"0123456789ab", id(), "", pod}; }
CgroupIdentity host(const std::string& unit = "") { return {"", "", unit, ""}; }

TEST(IdentifyCgroup, KnowsEachRuntime) {
  for (const std::string& path : {
           "/docker/" + id(),
           "/system.slice/docker-" + id() + ".scope",
           "/machine.slice/libpod-" + id() + ".scope",
           "/machine.slice/libpod-" + id() + ".scope/container",
           "/../../docker/" + id() + "/system.slice/cron.service",
       }) {
    EXPECT_EQ(identify_cgroup(path), container()) << path;
  }
}

TEST(IdentifyCgroup, FindsThePod) {
  for (const std::string& path : {
           std::string("/kubepods/burstable/pod") + kUid + "/" + id(),
           "/system.slice/containerd.service/" + pod_slice() + ":cri-containerd:" + id(),
           "/kubepods.slice/" + pod_slice() + "/cri-containerd-" + id() + ".scope",
           "/kubepods.slice/" + pod_slice() + "/crio-" + id() + ".scope",
       }) {
    EXPECT_EQ(identify_cgroup(path), container(kUid)) << path;
  }
  const std::string static_uid(32, 'a');
  EXPECT_EQ(identify_cgroup("/kubepods/pod" + static_uid + "/" + id()), container(static_uid));
}

TEST(IdentifyCgroup, LeavesRuntimesAndTheirMonitorsOnTheHost) {
  const std::string conmon = "crio-conmon-" + id() + ".scope";
  EXPECT_EQ(identify_cgroup("/kubepods.slice/" + pod_slice() + "/" + conmon), host(conmon));
  EXPECT_EQ(identify_cgroup("/machine.slice/libpod-conmon-" + id() + ".scope").container_id, "");
  EXPECT_EQ(identify_cgroup("/system.slice/docker.service"), host("docker.service"));
  EXPECT_EQ(identify_cgroup("/user.slice/user@0.service/app.slice/a.service/x"), host("a.service"));
}

TEST(IdentifyCgroup, TakesTheInnerOfNestedContainers) {
  EXPECT_EQ(identify_cgroup("/docker/" + outer_id() + "/docker/" + id()), container());
  EXPECT_EQ(identify_cgroup("/system.slice/docker-" + outer_id() + ".scope/kubelet-" + pod_slice() +
                            "/cri-containerd-" + id() + ".scope"),
            container(kUid));
}

TEST(IdentifyCgroup, IgnoresNearMisses) {
  for (const std::string& path : std::vector<std::string>{
           "", "/", "//pod/-", "/docker/" + id() + "0", "/docker/" + id().substr(1),
           "/docker/" + std::string(64, 'g'), "/system.slice/run-" + id() + ".mount"}) {
    EXPECT_EQ(identify_cgroup(path), host()) << path;
  }
}

}  // namespace
}  // namespace spillway
