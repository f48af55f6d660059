#include <gmock/gmock.h>
#include <prometheus/text_serializer.h>

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "agent/export/metrics.h"
#include "agent/export/summary.h"
#include "agent/export/table.h"
#include "agent/export/text_format.h"
#include "agent/export/warmup.h"

namespace spillway {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string render_metrics(const Snapshot& snapshot) {
  return to_text_format(collect_metrics(snapshot));
}

// Uses every family.
Snapshot example() {
  ProgramSnapshot dd;
  dd.program = "dd";
  dd.totals.calls = {1000, 9'999'000, 0};
  dd.totals.io(Kind::kFile, Direction::kWrite) = {1e7, 1e7, 0, 2.5, {9'999'990, 9, 0, 1}};
  dd.totals.syncs = 2;
  dd.totals.sync_seconds = 0.25;
  dd.drop_probability = 0.75;
  dd.files = {{"/tmp/a \"b\"\\\n", Direction::kWrite, {9'999'999.6, 1e7, 12.5, 1000}}};

  ProgramSnapshot wrk;
  wrk.program = "wrk";
  wrk.container_id = "0123456789ab";
  wrk.totals.calls = {30, 9, 1};
  wrk.totals.io(Kind::kNet, Direction::kRead) = {4096.4, 39.6, 1.2, 0.5, {19.8, 19.8}};
  wrk.connections = {{"client", "127.0.0.1", 8080, Direction::kRead, {4000, 38, 64, 29}},
                     {"", std::string(kUnknownName), 0, Direction::kRead, {96.4, 1.6, 8, 1}}};

  Snapshot snapshot;
  snapshot.agent = {.version = "1.2.3",
                    .hostname = "node-1",
                    .host_cpus = 2,
                    .tags = {{"team.name", "web"}},
                    .shedding = "kernel",
                    .policy = "fair",
                    .set_point_cores = 0.02,
                    .target_calls_per_second = 50'000,
                    .saturated_seconds = 1.5,
                    .cpu_seconds = 0.25,
                    .wall_seconds = 12.5,
                    .probe_cpu_seconds = 4,
                    .resident_memory_bytes = 1 << 25};
  snapshot.containers = {
      {.info = {.id = "0b703f366424", .name = "web", .image = "nginx:1", .pod = "web-0"},
       .totals = {.opens = 3, .accepted_connections = 2, .cpu_seconds = 0.5},
       .resources = {4096, 1, 2}}};
  snapshot.custom_metrics = {{"failed_opens", {"program"}, {{{"dd"}, 40, 6, 10}}}};
  snapshot.programs = {wrk, dd};
  snapshot.host += wrk.totals;
  snapshot.host += dd.totals;
  return snapshot;
}

// After a deliberate change, run with UPDATE_GOLDEN=1 and review the difference.
TEST(Metrics, MatchTheGoldenScrape) {
  const std::string scrape = render_metrics(example());
  if (std::getenv("UPDATE_GOLDEN") != nullptr) std::ofstream(GOLDEN_SCRAPE) << scrape;
  std::string golden;
  std::getline(std::ifstream(GOLDEN_SCRAPE), golden, '\0');
  EXPECT_EQ(scrape, golden);
}

TEST(Metrics, ReadAsPrometheusCppWouldWriteThem) {
  Snapshot snapshot = example();
  for (const double value : {0.1, 1 / 3.0, -2.0, 1e-9, 1e15, 1e16, 1e300, HUGE_VAL, std::nan("")}) {
    snapshot.agent.target_calls_per_second = value;
    EXPECT_EQ(render_metrics(snapshot),
              prometheus::TextSerializer().Serialize(collect_metrics(snapshot)));
  }
}

TEST(Metrics, PrintTheLargestExactByteCountInFull) {
  Snapshot snapshot;
  snapshot.host.io(Kind::kFile, Direction::kRead).bytes = 9'007'199'254'740'991;
  EXPECT_THAT(render_metrics(snapshot), HasSubstr("} 9007199254740991\n"));
}

TEST(Metrics, CountTheirPerProgramSeries) {
  const std::string scrape = render_metrics(example());
  std::istringstream lines(scrape);
  int series = 0;
  for (std::string line; std::getline(lines, line);) {
    if (line.find("{program=") != std::string::npos || line.starts_with("spillway_container_")) {
      ++series;
    }
  }
  EXPECT_THAT(scrape, HasSubstr("\nspillway_series " + std::to_string(series) + "\n"));
}

TEST(Metrics, LeaveOutAProgramThatDidNothing) {
  Snapshot snapshot;
  snapshot.programs.emplace_back().program = "idle";
  EXPECT_THAT(render_metrics(snapshot), Not(HasSubstr("idle")));
}

TEST(Metrics, OfTheHostReadZeroBeforeTheirFirstUse) {
  const std::string scrape = render_metrics({});
  for (const char* series :
       {R"(spillway_host_io_bytes_total{kind="net",direction="write"})",
        R"(spillway_host_io_errors_total{kind="other",direction="read"})",
        R"(spillway_host_connections_total{role="server"})", "spillway_host_open_errors_total"}) {
    EXPECT_THAT(scrape, HasSubstr('\n' + std::string(series) + " 0\n"));
  }
}

TEST(Metrics, RepairTheOperatorsTextToo) {
  const Snapshot snapshot{
      .agent = {.cluster = "a\xff", .tags = {{"b\xff", "c\xff"}}, .policy = "/d\xff.so"}};
  EXPECT_THAT(render_metrics(snapshot), Not(HasSubstr("\xff")));
}

TEST(Warmup, HoldsBackProgramsButNotTheAgentsOwnCounters) {
  Snapshot snapshot = example();
  snapshot.agent.otlp = OtlpCounts{7};
  snapshot.agent.audit = AuditCounts{7};
  snapshot.overflows.ledger = 7;
  std::vector<prometheus::MetricFamily> families = collect_metrics(snapshot);
  Warmup(std::chrono::minutes(1), 10'000).apply(families, {});
  for (const char* line :
       {R"(calls_total{program="dd",container_id="",outcome="kept"} 0)",
        R"(host_calls_total{outcome="kept"} 1030)", R"(otlp_requests_total{outcome="sent"} 7)",
        R"(audit_calls_total{outcome="recorded"} 7)", R"(overflows_total{table="ledger"} 7)"}) {
    EXPECT_THAT(to_text_format(families), HasSubstr(std::string("\nspillway_") + line + '\n'));
  }
}

TEST(Summary, HasEveryChannelAndWholeCounts) {
  const auto summary = nlohmann::json::parse(render_summary(example()));
  EXPECT_EQ(summary.at("format"), 1);
  EXPECT_EQ(summary.at("agent").at("cpu_seconds"), 0.25);
  EXPECT_EQ(summary.at("calls").dump(),
            R"({"kept":1030,"lost":1,"offered":10000040,"shed":9999009})");
  EXPECT_EQ(summary.at("host").at("fsync").dump(), R"({"operations":2,"seconds":0.25})");
  const auto& io = summary.at("programs").at(0).at("io");
  for (const char* kind : {"file", "net", "ipc", "other"}) {
    EXPECT_EQ(io.at(kind).at("write").at("bytes"), 0);
  }
  EXPECT_EQ(io.at("net").at("read").dump(),
            R"({"bytes":4096,"duration_buckets":[20,20,0,0,0,0,0,0,0,0,0],)"
            R"("errors":1,"operations":40,"seconds":0.5})");
  EXPECT_EQ(summary.at("files").at(0).at("path"), "/tmp/a \"b\"\\\n");
  EXPECT_EQ(summary.at("files").at(0).at("bytes"), 10'000'000);
  EXPECT_EQ(summary.at("connections").at(0).dump(),
            R"({"bytes":4000,"container_id":"0123456789ab","direction":"read","operations":38,)"
            R"("program":"wrk","role":"client","samples":29,"server_address":"127.0.0.1",)"
            R"("server_port":8080,"standard_error":64.0})");
}

TEST(Audit, IsReportedOnlyWithATrail) {
  Snapshot snapshot = example();
  EXPECT_THAT(render_metrics(snapshot) + render_summary(snapshot), Not(HasSubstr("audit")));

  snapshot.agent.audit = AuditCounts{1, 2, 3, 4, 5, 62.5, 0.25};
  for (const char* line :
       {R"(calls_total{outcome="recorded"} 1)", R"(calls_total{outcome="withheld"} 2)",
        R"(calls_total{outcome="lost"} 3)", "blocks_total 4", "write_failures_total 5",
        "allowance_calls_per_second 62.5", "cpu_seconds_total 0.25"}) {
    EXPECT_THAT(render_metrics(snapshot),
                HasSubstr(std::string("\nspillway_audit_") + line + '\n'));
  }
  EXPECT_EQ(nlohmann::json::parse(render_summary(snapshot))["audit"], nlohmann::json::parse(R"({
      "recorded": 1, "withheld": 2, "lost": 3, "blocks": 4, "write_failures": 5,
      "calls_per_second": 62.5, "cpu_seconds": 0.25})"));
}

TEST(Summary, HasEmptyListsWhenNothingRan) {
  const auto summary = nlohmann::json::parse(render_summary({}));
  for (const char* list : {"programs", "files", "connections"}) {
    EXPECT_EQ(summary.at(list).dump(), "[]");
  }
}

TEST(Table, PutsTheBusiestFirst) {
  EXPECT_EQ(
      render_table(example()),
      R"(PROGRAM         CONTAINER    CALLS   SHED FILE READ FILE WRITE NET READ NET WRITE IPC+OTHER
dd                           10.0M >99.9%         -    10.0 MB        -         -         -
wrk             0123456789ab    40  22.5%         -          -   4.1 kB         -         -
(total)                      10.0M >99.9%         -    10.0 MB   4.1 kB         -         -

Calls: 10,000,040 offered, 1,030 kept, 9,999,009 shed (>99.9%), 1 lost
Agent: 20.0 millicores on average over 12.5 s, set-point 20, saturated for 1.5 s
)");
}

TEST(Table, StaysSmallAndSafeWithManyHostileNames) {
  Snapshot snapshot;
  snapshot.programs.resize(100);
  for (ProgramSnapshot& program : snapshot.programs) {
    program.program = std::string(15, '\x1b');
    program.totals.calls.kept = 2;
    program.totals.io(Kind::kNet, Direction::kRead).bytes = 99.96e15;
  }
  const std::string table = render_table(snapshot);
  EXPECT_THAT(table, Not(HasSubstr("\x1b")));
  EXPECT_THAT(table, testing::ContainsRegex(R"(\(85 more\) +170 )"));
  std::istringstream lines(table);
  int count = 0;
  for (std::string line; std::getline(lines, line); ++count) EXPECT_LE(line.size(), 91U) << line;
  EXPECT_EQ(count, 20);
}

}  // namespace
}  // namespace spillway
