#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "config/loader.h"

namespace spillway {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

Settings load(const std::string& text, std::vector<Override> flags = {}) {
  return load_settings_text(text, {.file = "/etc/a.yaml", .flags = std::move(flags)}).settings;
}

TEST(AuditKeys, LoadFromEitherKindOfFileAndPrintBack) {
  const std::string text =
      "audit: {directory: Trail, key: ./k, calls: [BIND, exec, exec], calls_per_second: 7, "
      "max_size: 500 MB}\n";
  for (const std::string& file : {text, text + "customerid: x\n", to_yaml(load(text))}) {
    const AuditSettings audit = load(file).audit;
    EXPECT_EQ(audit.directory, "/etc/Trail");
    EXPECT_EQ(audit.key, "/etc/k");
    EXPECT_THAT(audit.calls, ElementsAre("exec", "bind"));
    EXPECT_EQ(audit.calls_per_second, 7);
    EXPECT_EQ(audit.max_bytes, 500'000'000);
  }
  EXPECT_THAT(keys_needing_restart({}, load(text)),
              ElementsAre("audit.directory", "audit.key", "audit.calls", "audit.calls_per_second",
                          "audit.max_size"));
}

TEST(AuditKeys, DefaultStandsForTheDefaultCalls) {
  std::vector<std::string> calls = AuditSettings().calls;
  EXPECT_EQ(load("audit.calls: Default").audit.calls, calls);
  calls.emplace_back("bpf");
  EXPECT_EQ(load("audit.calls: [bpf, default, exec]").audit.calls, calls);
  EXPECT_EQ(load("audit.calls: default, bpf").audit.calls, calls);
}

TEST(AuditKeys, ReadSizesAsPeopleTypeThem) {
  for (const auto& [text, bytes] : {std::pair<std::string, std::uint64_t>{"1GiB", 1 << 30},
                                    {"64Mi", 64 << 20},
                                    {"2G", 2'000'000'000},
                                    {"1.5 gb", 1'500'000'000},
                                    {"1024KiB", 1 << 20},
                                    {"1048577B", 1'048'577},
                                    {"3 TiB", 3ULL << 40}}) {
    const Settings settings = load("audit.max_size: " + text);
    EXPECT_EQ(settings.audit.max_bytes, bytes) << text;
    EXPECT_EQ(load(to_yaml(settings)).audit.max_bytes, bytes) << text;
  }
}

TEST(AuditKeys, RefuseWithTheCauseOrTheFix) {
  for (const auto& refusal : {std::pair{"calls: []", "[default]"},
                              {"calls: ", "[default]"},
                              {"calls: [exec, conect]", "did you mean 'connect'?"},
                              {"calls: [execve]", "did you mean 'exec'?"},
                              {"calls: {exec: true}", "not a list"},
                              {"calls_per_second: 0", "1 to 1000000"},
                              {"calls_per_second: 1000001", "1 to 1000000"},
                              {"max_size: 1073741824", "has no unit"},
                              {"max_size: 1MB", "at least 1MiB"},
                              {"max_size: 1,5GB", "comma"},
                              {"max_size: 1.500 MB", "thousands"},
                              {"max_size: -1G", "not a size"},
                              {"max_size: 2 gigs", "not a size"},
                              {"max_size: 1e30G", "too large"},
                              {"directory: true", "not a path"}}) {
    EXPECT_THAT(
        [&] { load(std::string("audit:\n  ") + refusal.first); },
        ThrowsMessage<SettingsError>(AllOf(HasSubstr("a.yaml:2"), HasSubstr(refusal.second))));
  }
}

TEST(AuditKeys, ATrailAndItsKeyComeTogether) {
  const Override key{"audit.key", "k", "--audit-key"};
  const auto names_keygen = ThrowsMessage<SettingsError>(HasSubstr("spillway audit keygen"));
  EXPECT_THAT([] { load("audit.directory: d"); }, names_keygen);
  EXPECT_THAT([&] { load("", {key}); }, names_keygen);
  EXPECT_EQ(load("audit.directory: d", {key}).audit.key, "k");
  EXPECT_EQ(load("audit: {directory: '', key: k}").audit.directory, "");
}

TEST(AuditKeys, AFlagTurnsTheTrailOffOnlyBySayingSo) {
  const std::string text = "audit: {directory: d, key: k}";
  EXPECT_EQ(load(text, {{"audit.directory", "off", "--audit"}}).audit.directory, "");
  EXPECT_THROW(load(text, {{"audit.directory", "", "--audit"}}), SettingsError);
}

}  // namespace
}  // namespace spillway
