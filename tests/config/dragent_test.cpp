#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "config/loader.h"

namespace spillway {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::Pair;
using ::testing::ThrowsMessage;
using Environment = std::map<std::string, std::string>;

constexpr const char* kHash = "$2b$04$abcdefghijklmnopqrstuuabcdefghijklmnopqrstuvwxyz01234";

LoadedSettings load(const std::string& text, const Environment& environment = {},
                    const char* file = "/etc/dragent.yaml") {
  return load_settings_text(text, {.file = file, .environment = environment});
}

SysdigSettings sysdig_of(const std::string& text) {
  return load(text).settings.sysdig.value_or(SysdigSettings());
}

// One line for each rule.
std::vector<std::string> rules_of(const std::string& text) {
  std::vector<std::string> lines;
  for (const FilterRule& rule :
       sysdig_of(text).container_filter.value_or(std::vector<FilterRule>())) {
    std::string& line = lines.emplace_back(rule.include ? "include" : "exclude");
    for (const auto& [field, pattern] : rule.conditions)
      line.append(" ").append(field).append("=").append(pattern);
  }
  return lines;
}

TEST(HostKeys, TagsAreAMapOrOneString) {
  for (const char* text : {"tags: role:web, role:db,url:http://a,canary,",
                           "tags: {role: [web, db], url: 'http://a', canary: }",
                           "tags: [role:web, role:db, 'url:http://a', canary]"}) {
    for (const char* file : {"a.yaml", "dragent.yaml"}) {
      EXPECT_THAT(
          load(text, {}, file).settings.tags,
          ElementsAre(Pair("role", "web,db"), Pair("url", "http://a"), Pair("canary", "true")))
          << text;
    }
  }
}

TEST(HostKeys, SocketsArePathsOrOff) {
  const Settings settings =
      load("containers: {cri_socket: 'unix:///run/a.sock', docker_socket: false}", {}, "a")
          .settings;
  EXPECT_EQ(settings.containers.cri_socket, "/run/a.sock");
  EXPECT_EQ(settings.containers.docker_socket, "off");
  EXPECT_EQ(settings.containers.podman_socket, std::nullopt);
  EXPECT_THROW(load("containers.cri_socket: a.sock"), SettingsError);
}

TEST(Dragent, IsKnownByItsNameOrItsKeys) {
  EXPECT_TRUE(load("").settings.sysdig);
  EXPECT_TRUE(load(R"({"customerid": "a"})", {}, "a.json").settings.sysdig);
  EXPECT_TRUE(load("log: {console_priority: none}", {}, "a.yaml").settings.sysdig);
  EXPECT_FALSE(load("tags: a:b\nlog: {level: info}", {}, "a.yaml").settings.sysdig);
}

TEST(Dragent, OurKeysWin) {
  const std::string theirs =
      "k8s_cluster_name: a\nprometheus_exporter: {listen_url: '0.0.0.0:1'}\n";
  Settings settings = load(theirs + "log: {console_priority: none}").settings;
  EXPECT_EQ(settings.cluster, "a");
  EXPECT_EQ(settings.log_level, "off");
  EXPECT_EQ(settings.prometheus_listen, (HostPort{"0.0.0.0", 1}));

  settings = load(
                 "cluster: b\nlog: {level: debug, console_priority: none}\n"
                 "prometheus: {listen: 'c:2', enabled: true}\n" +
                 theirs)
                 .settings;
  EXPECT_EQ(settings.cluster, "b");
  EXPECT_EQ(settings.log_level, "debug");
  EXPECT_EQ(settings.prometheus_listen, (HostPort{"c", 2}));
  EXPECT_FALSE(load("prometheus_exporter: {enabled: false}").settings.prometheus_listen);
}

TEST(Dragent, VariablesLeaveANativeFileAlone) {
  const Environment environment{{"TAGS", "a:b"}, {"HOST_ROOT", "/host"}, {"ACCESS_KEY", "k"}};
  EXPECT_EQ(to_yaml(load("", environment, "a.yaml").settings), to_yaml({}));
  EXPECT_EQ(to_yaml(load_settings({.environment = {{"TAGS", "a:b"}}}).settings), to_yaml({}));
  for (const Settings& settings :
       {load("", environment).settings, load_settings({.environment = environment}).settings}) {
    EXPECT_THAT(settings.tags, ElementsAre(Pair("a", "b")));
    EXPECT_EQ(settings.host_root, "/host");
  }
  EXPECT_EQ(load("", {{"HOST_ROOT", "/a"}, {"SYSDIG_HOST_ROOT", "/b"}}).settings.host_root, "/b");
}

TEST(Dragent, AdditionalConfAppliesOnlyWithoutAFile) {
  const Environment environment{{"ADDITIONAL_CONF", R"(log:\n  console_priority: debug)"}};
  EXPECT_EQ(load_settings({.environment = environment}).settings.log_level, "debug");
  EXPECT_EQ(load("", environment).settings.log_level, "info");
  EXPECT_THAT(load("", environment).warnings, ElementsAre(HasSubstr("ADDITIONAL_CONF is ignored")));
}

TEST(Dragent, NamesEachUnsupportedKeyOnce) {
  const std::vector<std::string> warnings = load(R"(customerid: a
collector: a
collector_port: 6443
ssl: true
log: {file_priority: debug}
prometheus: {enabled: true}
statsd: {enabled: true, limit: 5}
jmx: {enabled: true}
app_checks: [{name: redis}]
security: {enabled: false}
events: {docker: {}}
http_proxy: {proxy_host: a}
new_k8s: true
setpoint: 5m
)")
                                                .warnings;
  for (const std::string key : {"customerid", "collector", "collector_port", "ssl",
                                "log.file_priority", "prometheus.enabled", "statsd", "jmx",
                                "app_checks", "security", "events", "http_proxy", "new_k8s"}) {
    EXPECT_THAT(warnings, Contains(HasSubstr(' ' + key + " is not supported")).Times(1));
  }
  ASSERT_EQ(warnings.size(), 14);
  EXPECT_THAT(warnings.back(), HasSubstr("did you mean 'set_point'?"));
  for (const char* text : {"security: {enabled: true}", "security.enabled: yes"}) {
    EXPECT_THAT(load(text).warnings, ElementsAre(HasSubstr("SECURITY IS NOT SUPPORTED")));
  }
}

TEST(Dragent, NeverShowsTheAccessKey) {
  for (const char* text :
       {"customerid: s3cret", "customerid: !s3cret", "customerid: *s3cret", "customerid: 's3cret",
        "customerid:s3cret", "ssl: true\ncustomerid:s3cret", "{customerid:s3cret}",
        "customerid:\ns3cret", "customerid: s3cret\ncustomerid: s3cret", "customerid=s3cret: 1",
        "status_port: 1\n  customerid:s3cret", "\tcustomerid: s3cret", "customer_id: s3cret",
        "prometheus_exporter: {basic_auth_users: {a: s3cret}}"}) {
    try {
      const LoadedSettings loaded = load(text, {{"ACCESS_KEY", "s3cret"}});
      EXPECT_THAT(loaded.warnings, Each(Not(HasSubstr("s3cret"))));
      EXPECT_THAT(to_yaml(loaded.settings), Not(HasSubstr("s3cret")));
    } catch (const SettingsError& error) {
      EXPECT_THAT(error.what(), Not(HasSubstr("s3cret")));
    }
  }
}

TEST(Dragent, ReadsEveryFormOfRule) {
  const std::string start = "use_container_filter: true\ncontainer_filter:\n";
  for (const char* all :
       {"- include:\n    all\n", "- include: all\n", "- include:\n    all:\n",
        "- include:\n  all\n", "- include: # a\n\n# b\n  All  # c\n", "-\n  include:\n  all\n"}) {
    EXPECT_THAT(rules_of(start + all), ElementsAre("include")) << all;
    EXPECT_THAT(rules_of(start + all + "- exclude: all\nssl: true"),
                ElementsAre("include", "exclude"))
        << all;
  }
  EXPECT_THAT(rules_of(start + "  - exclude:\n    all\nssl: true"), ElementsAre("exclude"));
  EXPECT_THAT(rules_of(start + "- exclude:\n  container.name: a\n  container.image: b*"),
              ElementsAre("exclude container.name=a container.image=b*"));
  EXPECT_THAT(rules_of(start + "- include:\n    kubernetes.pod.label.app.kubernetes.io/name: a"),
              ElementsAre("include kubernetes.pod.label.app.kubernetes.io/name=a"));
  EXPECT_THAT(
      rules_of("containers:\n  use_container_filter: true\n  container_filter:\n  - exclude: all"),
      ElementsAre("exclude"));
  EXPECT_THROW(load(start + "- exclude:"), SettingsError);
  EXPECT_THAT(load(start + "- exclude: {kubernetes.node.label.a: b}").warnings,
              ElementsAre(HasSubstr("never matches")));
  EXPECT_THAT(rules_of("container_filter: [exclude: all]"), IsEmpty());
}

TEST(Dragent, AFilterWithNoSupportedRuleIsNoFilter) {
  EXPECT_FALSE(sysdig_of("use_container_filter: true\ncontainer_filter: [include: {a: b}]")
                   .container_filter);
}

TEST(Dragent, TheProcessFilterBecomesPriorities) {
  const Settings settings = load(R"(process:
  flush_filter_enabled: true
  flush_filter:
  - include: {process.name: a-name-of-twenty-two, container.name: "web*"}
  - exclude: all
)")
                                .settings;
  EXPECT_EQ(settings.policy, "priority");
  ASSERT_EQ(settings.priorities.size(), 2);
  EXPECT_EQ(settings.priorities[0].when.expression,
            R"(proc.name = "a-name-of-twent" and container.name glob "web*")");
  EXPECT_GT(settings.priorities[0].priority, 1);
  EXPECT_LT(settings.priorities[1].priority, 1);
}

TEST(Dragent, PortsMayBeUnderStatsd) {
  EXPECT_THAT(sysdig_of("blacklisted_ports: [1]\nstatsd: {blacklisted_ports: [2]}").hidden_ports,
              ElementsAre(1, 2));
}

TEST(Dragent, RefusesProtectionThatItCannotGive) {
  for (const std::string body :
       {"tls_server_config: {cert_file: a, key_file: b, client_auth_type: RequireAnyClientCert}",
        "tls_server_config: {cert_file: a, key_file: b, min_version: TLS13}",
        "tls_server_config: {cert_file: a}", "tls_server_config: ", "tls_config: {cert_file: a}",
        "basic_auth_users: {a: plain}", "basic_auth_users: ", "listen_url: 'https://a:1'"}) {
    EXPECT_THROW(load("prometheus_exporter: {" + body + "}"), SettingsError) << body;
  }
  EXPECT_THAT([] { load("prometheus_exportr: {basic_auth_users: {a: b}}"); },
              ThrowsMessage<SettingsError>(AllOf(HasSubstr(":1:"), HasSubstr("protect"))));
}

TEST(Dragent, ItsPrintedFormLoadsToTheSame) {
  const Settings settings = load(R"(tags: a:b,a:c
feature: {mode: troubleshooting}
status_port: 7
watchdog: {max_memory_usage_mb: 512}
blacklisted_ports: [22]
use_container_filter: true
container_filter: [include: {container.name: a, container.image: "*"}, exclude: all]
prometheus_exporter:
  tls_server_config: {cert_file: a.pem, key_file: b.pem}
)")
                                .settings;
  const LoadedSettings again = load(to_yaml(settings), {}, "b.yaml");
  EXPECT_THAT(again.warnings, IsEmpty());
  EXPECT_EQ(to_yaml(again.settings), to_yaml(settings));
  const SysdigSettings sysdig = again.settings.sysdig.value_or(SysdigSettings());
  EXPECT_TRUE(sysdig.detail);
  EXPECT_EQ(sysdig.status.port, 7);
  EXPECT_EQ(sysdig.max_memory_mebibytes, 512);
  EXPECT_EQ(sysdig.web.tls.key, "/etc/b.pem");
  EXPECT_EQ(keys_needing_restart(load("tags: a:b,a:c").settings, settings).size(), 1);
}

TEST(Dragent, APasswordsHashIsNotPrintedButItsChangeIsNoticed) {
  const auto with_hash = [](const std::string& hash) {
    return load("prometheus_exporter: {basic_auth_users: {me: " + hash + "}}").settings;
  };
  std::string hash = kHash;
  const Settings settings = with_hash(hash);
  EXPECT_THAT(settings.sysdig.value_or(SysdigSettings()).web.users, ElementsAre(Pair("me", hash)));
  EXPECT_THAT(to_yaml(settings), Not(HasSubstr(hash)));
  EXPECT_THAT([&] { load(to_yaml(settings)); },
              ThrowsMessage<SettingsError>(HasSubstr("placeholder")));

  EXPECT_THAT(keys_needing_restart(settings, with_hash(hash)), IsEmpty());
  hash.back() = '5';
  EXPECT_EQ(keys_needing_restart(settings, with_hash(hash)).size(), 1);
}

}  // namespace
}  // namespace spillway
