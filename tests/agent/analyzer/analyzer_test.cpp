#include "agent/analyzer/analyzer.h"

#include <gtest/gtest.h>

#include <random>
#include <unordered_map>

#include "agent/export/metrics.h"
#include "agent/export/text_format.h"

namespace spillway {
namespace {

using namespace std::chrono_literals;

using Scrape = std::unordered_map<std::string, double>;
using BytesByContainer = std::map<std::string, double>;

constexpr int kAllChannels = 0xff;
constexpr std::size_t kAlwaysServed = 107;  // as in docs/limits.md

Scrape scrape(const Snapshot& snapshot) {
  Scrape series;
  const std::string text = to_text_format(collect_metrics(snapshot));
  for (std::size_t begin = 0; begin < text.size(); begin = text.find('\n', begin) + 1) {
    if (text[begin] == '#') continue;
    const std::size_t space = text.rfind(' ', text.find('\n', begin));
    const std::string name = text.substr(begin, space - begin);
    const bool is_new = series.emplace(name, std::strtod(&text[space], nullptr)).second;
    EXPECT_TRUE(is_new) << name << " appears twice";
  }
  return series;
}

bool is_counter(std::string_view series) {
  const std::string_view family = series.substr(0, series.find('{'));
  return family.ends_with("_total") || family.starts_with("spillway_io_duration_seconds");
}

double bytes_of(const Totals& totals) {
  double bytes = 0;
  for (const IoTotals& io : totals.io.values) bytes += io.bytes;
  return bytes;
}

BytesByContainer bytes_by_container(const Snapshot& snapshot) {
  BytesByContainer bytes;
  for (const ProgramSnapshot& row : snapshot.programs) {
    bytes[row.container_id] += bytes_of(row.totals);
  }
  return bytes;
}

// An analyzer, the truth that it was fed, and the checks that every scrape must pass.
class Host {
 public:
  explicit Host(std::size_t max_series)
      : analyzer({.max_series = max_series, .retention = 300s}), max_series_(max_series) {}

  // One kept call on each channel whose bit is set, and an fsync if they all are.
  void act(const ProgramKey& key, int channels) {
    Program& program = *analyzer.program(key);
    for (const Kind kind : kKinds) {
      for (const Direction direction : kDirections) {
        if ((channels >> PerChannel<int>::index(kind, direction) & 1) == 0) continue;
        const auto bytes = static_cast<double>(1 + random() % 1000);
        const auto target = static_cast<std::uint16_t>(1 + random() % 50);
        const std::string path = "/" + std::to_string(target);
        Transfer transfer{.kind = kind, .direction = direction, .path = path, .bytes = bytes};
        if (kind == Kind::kNet) transfer.endpoint = Endpoint{.port = target};
        program.add_sample(transfer);
        program.fresh.io(kind, direction) += {.bytes = bytes, .operations = 1, .durations = {1}};
        ++program.fresh.calls.kept;
        truth[key.container_id] += bytes;
        host_bytes_ += bytes;
      }
    }
    if (channels == kAllChannels) ++program.fresh.syncs;
  }

  Snapshot settle_and_check(double now_seconds) {
    analyzer.settle(now_seconds);
    Snapshot snapshot = analyzer.exported();
    snapshot.agent = {.otlp = OtlpCounts(), .audit = AuditCounts()};
    Scrape current = scrape(snapshot);
    EXPECT_LE(current.size(), max_series_);
    EXPECT_EQ(bytes_of(snapshot.host), host_bytes_);
    for (const auto& [name, value] : current) {
      if (is_counter(name) && value < previous_[name]) ADD_FAILURE() << name << " went down";
    }
    previous_ = std::move(current);
    return snapshot;
  }

  Analyzer analyzer;
  BytesByContainer truth;
  std::mt19937_64 random{1};

 private:
  std::size_t max_series_;
  double host_bytes_ = 0;
  Scrape previous_;
};

// The parameter is metrics.max_series.
class SeriesBudgetTest : public testing::TestWithParam<std::size_t> {
 protected:
  // 110 containers, the most pods on a Kubernetes node, whose programs use every channel.
  void run_containers(int programs) {
    for (int second = 1; second <= 4; ++second) {
      for (int i = 0; i < programs; ++i) {
        const int channels = second < 3 ? static_cast<int>(host_.random() % 256) : kAllChannels;
        host_.act({"p" + std::to_string(i), "c" + std::to_string(i % 110)}, channels);
      }
      const BytesByContainer exported = bytes_by_container(host_.settle_and_check(second));
      if (GetParam() < 10000) continue;
      EXPECT_TRUE(exported == host_.truth) << "second " << second;
    }
    EXPECT_TRUE(bytes_by_container(host_.analyzer.everything()) == host_.truth);
  }

  Host host_{GetParam()};
};

TEST_P(SeriesBudgetTest, HoldsUnder20000ShortLivedNames) {
  for (int batch = 1; batch <= 10; ++batch) {
    for (int i = 0; i < 2000; ++i) {
      host_.act({"p" + std::to_string(batch * 2000 + i), ""},
                static_cast<int>(1 + host_.random() % kAllChannels));
    }
    const Snapshot snapshot = host_.settle_and_check(batch * 100);
    EXPECT_GT(snapshot.series_folded, 0);
    const Snapshot summary = host_.analyzer.everything();
    EXPECT_LE(summary.programs.size(), 5001);
    EXPECT_EQ(bytes_by_container(summary), host_.truth);
  }
}

TEST_P(SeriesBudgetTest, KeepsContainersTotalsWith500Programs) { run_containers(500); }

TEST_P(SeriesBudgetTest, KeepsContainersTotalsWhenTheTableOverflows) { run_containers(8000); }

TEST_P(SeriesBudgetTest, HoldsWhileDetailGrows) {
  for (int second = 1; second <= 10; ++second) {
    for (int i = 0; i < 40 * second; ++i) host_.act({"p" + std::to_string(i % 40), ""}, 0x0f);
    EXPECT_EQ(bytes_by_container(host_.settle_and_check(second)), host_.truth);
  }
}

TEST_P(SeriesBudgetTest, HoldsWhenSamplesComeBeforeTheirTotals) {
  for (int i = 0; i < 100; ++i) {
    Program& program = *host_.analyzer.program({"p" + std::to_string(i / 50), ""});
    ++program.fresh.calls.kept;
    const std::string path = "/" + std::to_string(i);
    program.add_sample({.kind = Kind::kFile, .path = path, .bytes = 1});
  }
  EXPECT_EQ(host_.settle_and_check(1).host.calls.kept, 100);
}

INSTANTIATE_TEST_SUITE_P(MaxSeries, SeriesBudgetTest, testing::Values(kAlwaysServed, 130, 10000),
                         testing::PrintToStringParamName());

// Every line that can never fold, and nothing else.
Snapshot fill_what_is_always_served(Host& host) {
  host.act({"p", ""}, kAllChannels);
  Totals& totals = host.analyzer.program({"p", ""})->fresh;
  totals.cpu_seconds = totals.opens = totals.accepted_connections = 1;
  return host.settle_and_check(1);
}

TEST(AnalyzerTest, TheSeriesThatAreAlwaysServedAreAsManyAsDocumented) {
  Host host(kAlwaysServed);
  EXPECT_EQ(scrape(fill_what_is_always_served(host)).size(), kAlwaysServed);
}

TEST(AnalyzerTest, CustomMetricsLeaveRoomForWhatIsAlwaysServed) {
  const std::vector<CustomMetricSettings> metrics{{.name = "a", .labels = {{.name = "b"}}}};
  Host host(kAlwaysServed + 30);
  CustomMetric& metric = *host.analyzer.add_custom_metrics(metrics).front();
  for (int i = 0; i < 100; ++i) metric.add({std::to_string(i)}, 1, 1);
  EXPECT_EQ(fill_what_is_always_served(host).custom_metrics.front().series.size(), 10);

  EXPECT_THROW(Host(kAlwaysServed + 2).analyzer.add_custom_metrics(metrics), SettingsError);
}

TEST(AnalyzerTest, SeriesExpireAfterTheRetentionAndResumeWhereTheyWere) {
  Host host(10000);
  host.act({"job", ""}, 1);
  host.settle_and_check(1000);
  EXPECT_EQ(host.settle_and_check(1299).programs.size(), 1);
  EXPECT_TRUE(host.settle_and_check(1301).programs.empty());
  EXPECT_EQ(bytes_by_container(host.analyzer.everything()), host.truth);
  host.act({"job", ""}, 1);
  EXPECT_EQ(bytes_by_container(host.settle_and_check(1400)), host.truth);
}

TEST(AnalyzerTest, AProgramInTwoUnitsHasTwoSeriesAndOneEntryInTheSummary) {
  Host host(10000);
  for (const std::string_view cgroup : {"/system.slice/a.service", "/system.slice/b.service"}) {
    host.act(host.analyzer.identify("sh", {&cgroup, 1}), 1);
  }
  const Snapshot exported = host.settle_and_check(1);
  ASSERT_EQ(exported.programs.size(), 2);
  EXPECT_EQ(exported.programs[0].workload, "a.service");
  EXPECT_EQ(host.analyzer.everything().programs.size(), 1);
  EXPECT_EQ(bytes_by_container(host.analyzer.everything()), host.truth);
}

TEST(AnalyzerTest, AContainerLabelsItsProgramsAndStaysWhileOneIsAlive) {
  Host host(10000);
  const std::string path = "/docker/" + std::string(64, 'a');
  const std::string_view cgroup = path;
  const ProgramKey key = host.analyzer.identify("nginx", {&cgroup, 1});
  ASSERT_EQ(host.analyzer.containers().take_sightings().size(), 1);
  host.analyzer.containers().describe({.id = key.container_id, .pod = "web-0"});
  host.act(key, 1);
  host.analyzer.set_resources({{host.analyzer.program(key), {4096, 1, 2}}});
  host.settle_and_check(1);
  const Snapshot idle = host.settle_and_check(1000);
  EXPECT_EQ(idle.programs.at(0).pod, "web-0");
  EXPECT_EQ(idle.containers.at(0).resources.threads, 2);
  EXPECT_EQ(bytes_of(idle.containers.at(0).totals), host.truth[key.container_id]);
  host.analyzer.set_resources({});
  EXPECT_TRUE(host.settle_and_check(2000).containers.empty());
}

TEST(AnalyzerTest, TheHostAndItsProgramsShowTheSameCensus) {
  Analyzer analyzer({});
  const std::shared_ptr<Program> web = analyzer.program({"web", ""});
  analyzer.set_resources({{web, {.processes = 10, .threads = 10}}});
  analyzer.settle(1);
  analyzer.set_resources({{web, {.processes = 9, .threads = 9}}});
  EXPECT_EQ(analyzer.exported().programs.at(0).resources.processes, 10);
  EXPECT_EQ(analyzer.exported().host_resources.processes, 10);
  analyzer.settle(2);
  EXPECT_EQ(analyzer.exported().programs.at(0).resources.processes, 9);
  EXPECT_EQ(analyzer.exported().host_resources.processes, 9);
}

TEST(AnalyzerTest, ExpiryMakesRoomForAProgramThatWasFolded) {
  Host host(130);
  host.act({"first", ""}, 0x03);
  host.act({"second", ""}, 0x01);
  const Snapshot crowded = host.settle_and_check(1);
  EXPECT_EQ(crowded.programs.at(1).program, kOtherName);
  EXPECT_EQ(crowded.series_folded, 1);
  host.settle_and_check(400);
  host.act({"second", ""}, 0x01);
  EXPECT_EQ(host.settle_and_check(401).programs.at(0).program, "second");
}

TEST(AnalyzerTest, NamesEqualAfterRepairAreOneProgram) {
  Analyzer analyzer({});
  EXPECT_EQ(analyzer.program({"a\xff", ""}), analyzer.program({"a\xc3", ""}));
  EXPECT_NE(analyzer.program({"a", ""}), analyzer.program({"a", "c"}));
  EXPECT_EQ(analyzer.program({})->key.name, kUnknownName);
}

TEST(AnalyzerTest, ProgramsCalledOtherJoinTheRealOneWhateverTheirUnit) {
  Host host(200);
  for (int i = 0; i < 100; ++i) host.act({"(other)", "", std::to_string(i) + ".service"}, 1);
  const Snapshot snapshot = host.settle_and_check(1);
  EXPECT_EQ(snapshot.programs.size(), 1);
  EXPECT_EQ(bytes_by_container(snapshot), host.truth);
}

TEST(AnalyzerTest, UnitsEqualAfterRepairAreOneSeries) {
  Host host(10000);
  for (const std::string_view cgroup : {"/a\"\xff.service", "/a\"\xfe.service"}) {
    host.act(host.analyzer.identify("sh", {&cgroup, 1}), 1);
  }
  const Snapshot snapshot = host.settle_and_check(1);
  ASSERT_EQ(snapshot.programs.size(), 1);
  EXPECT_EQ(snapshot.programs[0].workload, "a\"\ufffd.service");
  EXPECT_EQ(bytes_by_container(snapshot), host.truth);
}

TEST(AnalyzerTest, NoCounterFallsBetweenScrapesWhileDetailIsShortOfRoom) {
  Host host(1000);
  Scrape before;
  for (int second = 1; second <= 200; ++second) {
    for (int i = 0; i < 20; ++i) host.act({"p" + std::to_string(i % 8), ""}, 1);
    Scrape now = scrape(host.settle_and_check(second));
    if (second % 15 != 0) continue;
    for (const auto& [name, value] : now) {
      if (is_counter(name)) ASSERT_GE(value, before[name]) << name;
    }
    before = std::move(now);
  }
}

TEST(AnalyzerTest, TheSummaryRemembersBoundedDetailThatStillAddsUp) {
  Host host(kAlwaysServed);
  for (int i = 0; i < 1500; ++i) {
    for (int call = 0; call < 20; ++call) host.act({"p" + std::to_string(i), ""}, 0x0f);
  }
  host.analyzer.settle(1);
  const Snapshot summary = host.analyzer.everything();
  std::size_t names = 0;
  double bytes = 0;
  for (const ProgramSnapshot& row : summary.programs) {
    names += host.analyzer.program({row.program, ""})->names();
    for (const FileDetail& file : row.files) bytes += file.estimate.bytes;
    for (const ConnectionDetail& peer : row.connections) bytes += peer.estimate.bytes;
  }
  EXPECT_LE(names, Analyzer::kMostUnexportedNames);
  EXPECT_GT(summary.overflows.detail, 0);
  EXPECT_EQ(bytes, host.truth[""]);
}

ProgramKey in_container(Analyzer& analyzer, std::size_t number) {
  std::string id = std::to_string(number);
  id.resize(64, 'a');
  const std::string_view cgroup = id;
  return analyzer.identify("job", {&cgroup, 1});
}

TEST(AnalyzerTest, ThousandsOfShortLivedContainersKeepTheHostsTotal) {
  Host host(10000);
  for (int batch = 0; batch < 8; ++batch) {
    for (int i = 0; i < 2500; ++i) host.act(in_container(host.analyzer, batch * 2500 + i), 1);
    host.settle_and_check(1 + batch * 200);
    const Snapshot summary = host.analyzer.everything();
    EXPECT_LE(summary.containers.size(), ContainerTable::kMostContainers);
    double bytes = 0;
    for (const ProgramSnapshot& row : summary.programs) bytes += bytes_of(row.totals);
    EXPECT_EQ(bytes, bytes_of(summary.host));
  }
}

TEST(AnalyzerTest, ContainersThatWereNeverCreditedMakeRoomToo) {
  Analyzer analyzer({.retention = 300s});
  constexpr std::size_t kMost = ContainerTable::kMostContainers;
  for (std::size_t i = 0; i < kMost + 7; ++i) in_container(analyzer, i);
  EXPECT_EQ(analyzer.containers().take_sightings().size(), kMost);
  EXPECT_EQ(analyzer.overflows().containers, 7);
  for (const double second : {1, 400, 401}) analyzer.settle(second);
  EXPECT_EQ(analyzer.take_forgotten_containers().size(), kMost * 3 / 4);
  in_container(analyzer, 2 * kMost);
  EXPECT_EQ(analyzer.containers().take_sightings().size(), 1);
}

TEST(AnalyzerTest, AnAnswerForAForgottenContainerIsForgottenToo) {
  Analyzer analyzer({});
  analyzer.containers().describe({.id = "gone"});
  EXPECT_EQ(analyzer.take_forgotten_containers(), std::vector<std::string>{"gone"});
}

TEST(AnalyzerTest, NeverForgetsAProgramThatIsStillHeld) {
  Host host(100);
  const std::shared_ptr<Program> held = host.analyzer.program({"daemon", ""});
  for (int i = 0; i < 4000; ++i) host.act({"p" + std::to_string(i), ""}, 1);
  for (const double second : {1, 400, 800}) host.settle_and_check(second);
  EXPECT_LT(host.analyzer.everything().programs.size(), 4000);
  EXPECT_EQ(host.analyzer.program({"daemon", ""}), held);
}

TEST(AnalyzerTest, ForgottenProgramsLeaveTheirTotalsToTheirContainer) {
  Host host(10000);
  for (int i = 0; i < 4000; ++i) {
    host.act({"p" + std::to_string(i), "c" + std::to_string(i % 3)}, 1);
  }
  for (const double second : {1, 2, 3, 400, 401}) host.settle_and_check(second);
  const Snapshot summary = host.analyzer.everything();
  EXPECT_LT(summary.programs.size(), 4000);
  EXPECT_EQ(bytes_by_container(summary), host.truth);
}

TEST(AnalyzerTest, TheTableIsBoundedWhenEveryProgramHasAContainerOfItsOwn) {
  Host host(100);
  for (int second = 1; second <= 5; ++second) {
    for (int i = 0; i < 4000; ++i) host.act({"job", std::to_string(second * 4000 + i)}, 1);
    host.settle_and_check(second);
    const Snapshot summary = host.analyzer.everything();
    EXPECT_LE(summary.programs.size(), 6001);
    double bytes = 0;
    for (const ProgramSnapshot& row : summary.programs) bytes += bytes_of(row.totals);
    EXPECT_EQ(bytes, bytes_of(summary.host));
  }
}

TEST(AnalyzerTest, SpellsOutEndpointsAndTheShareShed) {
  Analyzer analyzer({});
  Program& program = *analyzer.program({"client", ""});
  const Endpoint server{.address = {192, 0, 2, 1}, .port = 8080};
  program.add_sample({.kind = Kind::kNet, .endpoint = server, .bytes = 10, .weight = 4});
  program.fresh.io(Kind::kNet, Direction::kRead) = {.bytes = 40, .operations = 4};
  program.fresh.calls = {.kept = 1, .shed = 3};
  analyzer.settle(1);
  const ProgramSnapshot row = analyzer.exported().programs.at(0);
  EXPECT_EQ(row.drop_probability, 0.75);
  ASSERT_EQ(row.connections.size(), 1);
  EXPECT_EQ(row.connections[0].role, "client");
  EXPECT_EQ(row.connections[0].server_address, "192.0.2.1");
  EXPECT_EQ(row.connections[0].server_port, 8080);
  EXPECT_EQ(row.connections[0].estimate.bytes, 40);
}

}  // namespace
}  // namespace spillway
