#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "agent/sysdig/report_filter.h"
#include "agent/sysdig/sysdig_metrics.h"

namespace spillway {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

ContainerInfo& add_container(Snapshot& snapshot, const std::string& id) {
  snapshot.programs.emplace_back().container_id = id;
  ContainerInfo& info = snapshot.containers.emplace_back().info;
  info.id = id;
  return info;
}

TEST(ReportFilter, TheFirstRuleWhoseConditionsAllHoldDecides) {
  Snapshot snapshot;
  snapshot.host.opens = 7;
  snapshot.programs.emplace_back();
  add_container(snapshot, "a").image = "docker.io/library/nginx:1.25";
  ContainerInfo& labelled = add_container(snapshot, "b");
  labelled.image = "nginx";
  labelled.labels["app.kubernetes.io/name"] = "shop";
  add_container(snapshot, "c").image = "nginx-exporter";
  SysdigSettings settings;
  settings.container_filter = std::vector<FilterRule>{
      {true,
       {{"container.image", "nginx"}, {"kubernetes.pod.label.app.kubernetes.io/name", "sh*"}}},
      {false, {{"container.image", "nginx"}}}};

  filter_report(settings, snapshot);

  std::vector<std::string> ids;
  ids.reserve(snapshot.programs.size());
  for (const ProgramSnapshot& program : snapshot.programs) ids.push_back(program.container_id);
  EXPECT_THAT(ids, ElementsAre("", "b", "c"));
  EXPECT_EQ(snapshot.containers.size(), 2);
  EXPECT_EQ(snapshot.host.opens, 7);
}

TEST(ReportFilter, HiddenPortsAreLeftOutSoThatTheirExpiryLowersNoCounter) {
  Snapshot snapshot;
  std::vector<ConnectionDetail>& rows = snapshot.programs.emplace_back().connections;
  rows = {{"client", "10.0.0.1", 22, Direction::kRead, {1, 1, 3, 1}},
          {"client", "10.0.0.1", 80, Direction::kRead, {10, 1, 0, 1}},
          {"", "(other)", 0, Direction::kRead, {100, 1, 4, 1}}};
  SysdigSettings settings;
  settings.detail = true;
  settings.hidden_ports = {22};

  filter_report(settings, snapshot);
  ASSERT_EQ(rows.size(), 2);
  EXPECT_EQ(rows[0].server_port, 80);
  EXPECT_EQ(rows[1].estimate.bytes, 100);

  filter_report({}, snapshot);
  EXPECT_TRUE(rows.empty());
}

TEST(SysdigMetrics, PreferRunningContainersAndEscapeTheirNames) {
  Settings settings;
  settings.metrics.max_series = 100;
  settings.host_root = "/nonexistent";
  Snapshot snapshot;
  snapshot.containers = {{.info = {.id = "a"}},
                         {.info = {.id = "b"}},
                         {.info = {.id = "c", .name = "\"\\\n"}, .resources = {7, 1, 1}}};
  const std::string line = R"(_used{container_id="c",container_name="\"\\\n"} 7)";
  EXPECT_THAT(*SysdigMetrics(settings).update(snapshot), HasSubstr(line));
}

TEST(SysdigMetrics, CoverTheLastSampleAndFitTheirRoom) {
  Settings settings;
  settings.metrics.max_series = 100;
  settings.sysdig.emplace().health_metrics = true;
  settings.host_root = testing::TempDir() + "sysdig-" + std::to_string(::getpid());
  std::filesystem::create_directories(settings.host_root + "/proc");
  std::ofstream(settings.host_root + "/proc/meminfo")
      << "MemTotal: 8 kB\nMemFree: 1 kB\nMemAvailable: 3 kB\n";
  std::ofstream(settings.host_root + "/proc/stat") << "cpu  5 5 5 5 5 5 5 5 0 0\n";
  SysdigMetrics metrics(settings);
  Snapshot snapshot;
  metrics.update(snapshot);

  std::ofstream(settings.host_root + "/proc/stat") << "cpu  25 6 10 65 12 7 8 7 0 0\n";
  snapshot.agent.wall_seconds = 10;
  snapshot.host.calls = {.kept = 10, .shed = 30, .lost = 2};
  for (const char* id : {"a", "b", "c"}) add_container(snapshot, id);
  snapshot.containers[0].totals.cpu_seconds = 15;
  snapshot.host.io(Kind::kFile, Direction::kRead).seconds = 10.0 / 512;
  const std::string text = *metrics.update(snapshot);
  std::filesystem::remove_all(settings.host_root);

  for (const std::string line :
       {"host_cpu_used_percent 33", "host_cpu_system_percent 10", "host_cpu_idle_percent 60",
        "host_memory_bytes_used 5120", "host_file_time_in 1953125", "sysdig_sampling_ratio 4",
        "sysdig_agent_analyzer_dropped_evts 2", "sysdig_agent_healthy 0",
        "container_cpu_used_percent{container_id=\"a\"} 150"}) {
    EXPECT_THAT(text, HasSubstr('\n' + line + '\n'));
  }
  const auto series = std::ranges::count(text, '\n') - std::ranges::count(text, '#');
  EXPECT_EQ(series + SysdigMetrics::remaining_room(settings).max_series, 100);
  snapshot.agent.wall_seconds = 11;
  EXPECT_EQ(*metrics.update(snapshot), text);
}

}  // namespace
}  // namespace spillway
