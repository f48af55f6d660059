#include "config/loader.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <string>

#include "config/schema.h"
#include "config/text.h"
#include "policies/registry.h"

namespace spillway {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;
using ::testing::ThrowsMessage;

constexpr const char* kEverything = R"(set_point: 1.1%
policy: priority
priorities:
  - when: 'proc.cmdline contains "a: #b"'
    priority: 2.5
shedding: off
host_root: /host
prometheus: {listen: "[::1]:0"}
metrics: {max_series: 100, retention: 1h30m, warmup: 250ms}
log: {level: WARN}
)";

std::string in_project(const char* path) { return std::string(SPILLWAY_SOURCE_DIR "/") + path; }

Settings with(const char* key, const char* value) {
  Settings settings;
  apply_override({key, value, "--flag"}, 2, settings);
  return settings;
}

void expect_everything(const Settings& settings) {
  EXPECT_EQ(settings.set_point_cores, 0.033);
  EXPECT_EQ(settings.policy, "priority");
  ASSERT_EQ(settings.priorities.size(), 1);
  EXPECT_EQ(settings.priorities[0].when.expression, "proc.cmdline contains \"a: #b\"");
  EXPECT_EQ(settings.priorities[0].when.origin, "a.yaml:4");
  EXPECT_EQ(settings.priorities[0].priority, 2.5);
  EXPECT_EQ(settings.shedding, SheddingMode::kOff);
  EXPECT_EQ(settings.host_root, "/host");
  EXPECT_EQ(settings.prometheus_listen, (HostPort{"::1", 0}));
  EXPECT_EQ(settings.metrics, (MetricsSettings{100, 90min, 250ms}));
  EXPECT_EQ(settings.log_level, "warning");
}

TEST(Loader, ReadsEveryKeyAndPrintsItBack) {
  const SettingsSources sources{.file = "a.yaml", .cpu_count = 3};
  const Settings settings = load_settings_text(kEverything, sources).settings;
  expect_everything(settings);
  expect_everything(load_settings_text(to_yaml(settings), sources).settings);
}

TEST(Loader, PrintsAwkwardTextSoThatItLoadsBack) {
  for (const Settings& settings :
       {with("cluster", "a\rb"), with("tags", "<<:a"), with("grpc.listen", "unix://///a"),
        load_settings_text(R"(tags: {"a\xa0b": c, " d ": [e]})", {}).settings}) {
    const Settings again = load_settings_text(to_yaml(settings), {}).settings;
    EXPECT_EQ(again.cluster, settings.cluster);
    EXPECT_EQ(again.tags, settings.tags);
    EXPECT_EQ(again.grpc.listen, settings.grpc.listen);
  }
}

TEST(Loader, FlagsOverrideVariablesWhichOverrideTheFile) {
  const Settings settings =
      load_settings_text("set_point: 10m\nshedding: userspace\nhost_root: /file\n",
                         {.environment = {{"SPILLWAY_SET_POINT", "20m"},
                                          {"SPILLWAY_SHEDDING", "\"timeslice\""},
                                          {"SPILLWAY_HOST_ROOT", ""},
                                          {"SPILLWAY_METRICS_MAX_SERIES", "200"}},
                          .flags = {{"set_point", "30m", "--set-point"}}})
          .settings;
  EXPECT_EQ(settings.set_point_cores, 0.03);
  EXPECT_EQ(settings.shedding, SheddingMode::kTimeslice);
  EXPECT_EQ(settings.host_root, "/file");
  EXPECT_EQ(settings.metrics.max_series, 200);
}

TEST(Loader, NamesTheVariableOrFileAtFault) {
  EXPECT_THAT(
      [] {
        load_settings({.environment = {{"SPILLWAY_SET_POINT", "5"}}});
      },
      ThrowsMessage<SettingsError>(StartsWith("SPILLWAY_SET_POINT: set_point '5'")));
  EXPECT_THAT(
      [] { load_settings({.file = in_project("absent.yaml")}); },
      ThrowsMessage<SettingsError>(HasSubstr("absent.yaml: cannot read the file: No such")));
  EXPECT_THAT([] { load_settings({.file = in_project("config")}); },
              ThrowsMessage<SettingsError>(HasSubstr("Is a directory")));
  EXPECT_THAT([] { load_settings({.file = "/dev/zero"}); },
              ThrowsMessage<SettingsError>(HasSubstr("larger than")));
}

TEST(Loader, WarnsOfMisspeltVariablesOnly) {
  EXPECT_THAT(load_settings({.environment = {{"SPILLWAY_SETPOINT", "5m"}, {"SPILLWAY_PORT", "80"}}})
                  .warnings,
              ElementsAre(HasSubstr("did you mean 'SPILLWAY_SET_POINT'?")));
}

TEST(Loader, EscapesAVariableThatIsNotUtf8) {
  EXPECT_THAT(load_settings({.environment = {{"SPILLWAY_POLIC\xD5", "fair"}}}).warnings,
              ElementsAre(StartsWith("SPILLWAY_POLIC\\xd5: unknown variable")));
  EXPECT_THAT(
      [] {
        load_settings({.environment = {{"SPILLWAY_CLUSTER", "caf\xE9"}}});
      },
      ThrowsMessage<SettingsError>(HasSubstr("cluster 'caf\\xe9' is not UTF-8")));
}

TEST(Loader, WarnsWhenTheFinalPolicyIgnoresPriorities) {
  EXPECT_THAT(load_settings({.file = in_project("config/priority.yaml"),
                             .flags = {{"policy", "Fair", "--policy"}}})
                  .warnings,
              ElementsAre(HasSubstr("the fair policy ignores priorities")));
}

TEST(Loader, NamesTheChangesThatNeedARestart) {
  const Settings wanted = load_settings_text(kEverything, {}).settings;
  EXPECT_THAT(keys_needing_restart(wanted, wanted), IsEmpty());
  EXPECT_THAT(keys_needing_restart({}, wanted),
              ElementsAre("shedding", "host_root", "prometheus.listen", "metrics.max_series",
                          "metrics.retention", "metrics.warmup"));
}

TEST(Override, ReadsEveryFormOfAddress) {
  const auto listen = [](const char* text) {
    return with("prometheus.listen", text).prometheus_listen;
  };
  EXPECT_EQ(listen("localhost:80"), (HostPort{"localhost", 80}));
  EXPECT_EQ(listen("[::]:65535"), (HostPort{"::", 65535}));
  EXPECT_EQ(listen(":0"), (HostPort{"0.0.0.0", 0}));
  EXPECT_EQ(listen("Off"), std::nullopt);
}

TEST(Override, AllowsAllCpus) {
  EXPECT_EQ(with("set_point", "100%").set_point_cores, 2);
  EXPECT_EQ(with("set_point", "2000m").set_point_cores, 2);
}

TEST(Override, ReadsTheNameOfEverySheddingMode) {
  using enum SheddingMode;
  EXPECT_EQ(to_string(kKernel), "kernel");
  for (const SheddingMode mode : {kKernel, kUserspace, kTimeslice, kOff}) {
    EXPECT_EQ(with("shedding", std::string(to_string(mode)).c_str()).shedding, mode);
  }
}

TEST(Override, ChangesNothingWhenItFails) {
  Settings settings = with("priorities", "[{when: a, priority: 2}]");
  const std::string before = to_yaml(settings);
  EXPECT_THROW(apply_override({"priorities", "[{when: b, priority: 3}, {}]", "set"}, 1, settings),
               SettingsError);
  EXPECT_THROW(apply_override({"polcy", "priority", "set"}, 1, settings), SettingsError);
  EXPECT_EQ(to_yaml(settings), before);
  EXPECT_EQ(settings.priorities.size(), 1);
}

TEST(Examples, TheDefaultFileHoldsTheDefaults) {
  const LoadedSettings loaded = load_settings({.file = in_project("config/spillway.yaml")});
  EXPECT_EQ(to_yaml(loaded.settings), to_yaml({}));
  EXPECT_THAT(loaded.warnings, IsEmpty());
  EXPECT_NE(make_policy(loaded.settings.policy), nullptr);
}

TEST(Examples, ThePriorityFileLoads) {
  const LoadedSettings loaded = load_settings({.file = in_project("config/priority.yaml")});
  EXPECT_EQ(loaded.settings.priorities.size(), 3);
  EXPECT_THAT(loaded.warnings, IsEmpty());
  EXPECT_NE(make_policy(loaded.settings.policy), nullptr);
}

TEST(Examples, TheManualListsEveryKey) {
  const std::string manual = read_settings_file(in_project("docs/configuration.md"));
  for (const SettingKey& key : setting_keys()) {
    EXPECT_NE(manual.find("| `" + std::string(key.name) + "` |"), std::string::npos) << key.name;
  }
}

Settings from_file(const char* text) {
  return load_settings_text(text, {.file = "/etc/spillway/a.yaml"}).settings;
}

TEST(Loader, PathsKeepTheirCaseAndAreRelativeToTheFile) {
  EXPECT_EQ(from_file("policy: Mine.so").policy, "/etc/spillway/Mine.so");
  EXPECT_EQ(from_file("policy: /opt/Mine").policy, "/opt/Mine");
  EXPECT_EQ(from_file("grpc.listen: unix:./A.sock").grpc.listen, "unix:/etc/spillway/A.sock");
  EXPECT_EQ(from_file("otlp: {tls: {ca: ca.pem}}").otlp.tls.ca, "/etc/spillway/ca.pem");
  EXPECT_EQ(with("policy", "./Mine.so").policy, "./Mine.so");
}

TEST(Loader, AnEndpointsSchemeWinsOverInsecure) {
  const Settings settings = from_file("otlp: {endpoint: 'http://a:4317/', insecure: false}");
  EXPECT_EQ(settings.otlp.endpoint, (HostPort{"a", 4317}));
  EXPECT_TRUE(settings.otlp.insecure);
  EXPECT_FALSE(from_file("otlp: {endpoint: 'https://a', insecure: true}").otlp.insecure);
}

TEST(Loader, HeaderValuesAreNeverShown) {
  const Settings settings = with("otlp.headers", "{Authorization: Bearer secret}");
  EXPECT_THAT(settings.otlp.headers,
              ElementsAre(::testing::Pair("authorization", "Bearer secret")));
  EXPECT_THAT(to_yaml(settings), Not(HasSubstr("secret")));
  EXPECT_THAT(keys_needing_restart(settings, with("otlp.headers", "{authorization: new}")),
              ElementsAre("otlp.headers"));
  for (const char* text :
       {"otlp.headers: secret", "otlp.headers: {a:secret}", "otlp.headers: {a: b, secret}",
        "otlp.headers: {a: !secret }", "otlp.headers: {a: \"secret\\n.\"}",
        "otlp.headers: {grpc-a: secret}", "otlp.headers: {a: secret, A: secret}",
        "otlp.endpoint: https://a:secret@b:1"}) {
    EXPECT_THAT([&] { from_file(text); }, ThrowsMessage<SettingsError>(Not(HasSubstr("secret"))))
        << text;
  }
}

TEST(Loader, CustomMetricsLoadAndPrint) {
  const Settings settings =
      with("custom_metrics", "[{name: a, when: b, labels: ['proc.aname[2]'], sum: evt.rawres}]");
  const Settings again = from_file(to_yaml(settings).c_str());
  EXPECT_EQ(to_yaml(again), to_yaml(settings));
  EXPECT_EQ(again.custom_metrics.at(0).labels.at(0).name, "proc_aname_2_");
  EXPECT_EQ(again.custom_metrics.at(0).sum, "evt.rawres");
  EXPECT_EQ(load_settings({.file = in_project("config/custom-metrics.yaml")})
                .settings.custom_metrics.size(),
            1);
  EXPECT_FALSE(applies_while_running("custom_metrics"));
  EXPECT_TRUE(applies_while_running("priorities"));
}

TEST(Loader, RefusesBadMetricsAndAddresses) {
  for (const auto& change : std::vector<Override>{
           // with the expected message as the origin
           {"custom_metrics", "[{name: a-b, when: x}]", "not a Prometheus name"},
           {"custom_metrics", "[{name: a, when: x}, {name: a, when: y}]", "earlier metric"},
           {"custom_metrics", "[{name: a_samples, when: x}, {name: a, when: y}]", "collides"},
           {"custom_metrics", "[{name: a, when: x, labels: [a.b, a_b]}]", "duplicate label"},
           {"custom_metrics", "[{name: a, when: x, labels: {__a: b}}]", "label name"},
           {"custom_metrics", "[{name: a, when: x, labels: [a,b,c,d,e,f,g,h,i]}]", "at most 8"},
           {"custom_metrics", "[{name: a, when: x, max_series: 0}]", "1 to 10000"},
           {"grpc.listen", "/run/a.sock", "unix:PATH"},
           {"otlp.endpoint", "http://a:4318/v1/metrics", "has a path"},
           {"otlp.interval", "0", "too short"},
           {"otlp.endpiont", "off", "did you mean 'otlp.endpoint'"}}) {
    EXPECT_THAT([&] { with(change.key.c_str(), change.value.c_str()); },
                ThrowsMessage<SettingsError>(HasSubstr(change.origin)));
  }
}

}  // namespace
}  // namespace spillway
