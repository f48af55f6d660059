// Files as people and their editors write them.

#include <gtest/gtest.h>

#include <initializer_list>
#include <random>
#include <regex>
#include <string>
#include <string_view>
#include <utility>

#include "config/loader.h"
#include "config/text.h"

namespace spillway {
namespace {

constexpr std::string_view kClean = R"(set_point: 44m
policy: priority
priorities:
  - when: proc.name = nginx
    priority: 4
prometheus:
  listen: "off"
metrics:
  max_series: 500
  retention: 90s
  warmup: 90s
)";

Settings load(std::string_view text) {
  return load_settings_text(text, {.file = "a.yaml", .cpu_count = 4}).settings;
}

std::string error_of(std::string_view text) {
  try {
    load(text);
  } catch (const SettingsError& error) {
    return error.what();
  }
  return "accepted";
}

std::string edited(const char* pattern, const char* replacement) {
  return std::regex_replace(std::string(kClean), std::regex(pattern), replacement);
}

std::string repeated(std::string_view text, int times) {
  std::string result;
  while (times-- > 0) result += text;
  return result;
}

std::string utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

// Each file is refused in one line that starts as given.
void expect_refused(std::initializer_list<std::pair<std::string, std::string>> cases) {
  for (const auto& [text, start] : cases) {
    const std::string message = error_of(text);
    EXPECT_TRUE(message.starts_with("a.yaml:" + start)) << message << "\nexpected " << start;
    EXPECT_NE(message.find("; "), std::string::npos) << message;
    EXPECT_EQ(message.find('\n'), std::string::npos) << message;
  }
}

TEST(SettingsFile, EverySpellingGivesTheSameSettings) {
  const std::string clean(kClean);
  for (const std::string& text : {
           "\uFEFF" + clean,
           "---\n" + clean + "...\n",
           clean + "---\n# nothing more\n",
           "# caf\xE9 in Latin-1\n" + clean,
           edited("\n", "\r\n"),
           edited("\n", "\r"),
           edited("\n", " \t\n\t\n\t# note\n"),
           edited(" ", "\u00A0"),
           edited(": (\\d.*)", ": ' $1 '"),
           edited("44m", "44 m"),
           edited("44m", "1.1 %"),
           edited("policy: priority", "policy: Priority"),
           edited("priority: 4", "priority: \"4\""),
           edited("\"off\"", "false"),
           edited("90s", "1m 30s"),
           edited("90s", "1.5 min"),
           edited("500", "500.0"),
           edited("when: ", "when: >\n      "),
           edited("prometheus:\n  ", "prometheus."),
           edited("90s\n  warmup: 90s", "&time 90s\n  warmup: *time"),
           "base: &a {warmup: 90s, retention: 1h}\nx-more: [&b {warmup: 1s}]\n" +
               edited("warmup: 90s", "<<: [*a, *b]"),
           std::string("{\n\t\"set_point\":\"44m\",\n\t\"policy\":\"priority\",\n"
                       "\t\"priorities\":[{\"when\":\"proc.name = nginx\",\"priority\":4}],\n"
                       "\t\"prometheus\":{\"listen\":\"off\"},\n\t\"metrics\":{\n"
                       "\t\t\"max_series\":500,\"retention\":\"90s\",\"warmup\":\"90s\"\n\t}\n}"),
       }) {
    ASSERT_EQ(error_of(text), "accepted") << text;
    EXPECT_EQ(to_yaml(load(text)), to_yaml(load(clean))) << text;
  }
}

TEST(SettingsFile, ReadsUtf16InBothOrders) {
  const std::u16string text = u"host_root: /\u00E9\u6C34\U0001F30A\r\n";
  for (const bool big_endian : {false, true}) {
    EXPECT_EQ(load(utf16(text, big_endian)).host_root, "/\u00E9\u6C34\U0001F30A");
    EXPECT_EQ(load(utf16(u"\uFEFF" + text, big_endian)).host_root, "/\u00E9\u6C34\U0001F30A");
  }
}

TEST(SettingsFile, AWindowsFileGivesTheSameSettings) {
  const std::string text = edited("\n", "\r\n");
  const std::u16string wide = u"\uFEFF" + std::u16string(text.begin(), text.end());
  EXPECT_EQ(to_yaml(load(utf16(wide, false))), to_yaml(load(kClean)));
}

TEST(SettingsFile, RefusesWhatOnlyLooksLikeUtf8) {
  // Overlong, a surrogate, past U+10FFFF, cut short, and a tail with no lead.
  for (const std::string bytes :
       {"\xC1\x8D", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xE6\xB0", "\x80"}) {
    expect_refused({{"cluster: a" + bytes, "1: the line is not UTF-8"}});
  }
  expect_refused({{utf16(u"cluster: a\xD800", false), "1: the line is not UTF-8"}});
}

TEST(SettingsFile, EmptyPartsKeepTheDefaults) {
  for (const char* text :
       {"", "# nothing\n", "---\n", "{}", "policy: Fair", "metrics:\npriorities:\n"}) {
    EXPECT_EQ(to_yaml(load(text)), to_yaml({})) << text;
  }
}

TEST(SettingsFile, ExplainsBadSyntax) {
  expect_refused({
      {"metrics:\n\twarmup: 1s\n", "2: the line is indented with a tab"},
      {"metrics:\n  warmup: 1s\n\tretention: 1s\n", "3: the line is indented with a tab"},
      {"priorities:\n\t- when: a\n", "2: the line is indented with a tab"},
      {"policy: fair\n---\nshedding: off\n", "2: a second YAML document"},
      {"policy: fair\nhost_root: \"/host\nshedding: off\n", "2: a quote on or after this line"},
      {"policy: fair\n  shedding: off\n", "2: invalid YAML"},
      {"prometheus.listen: [::1]:80\n", "1: invalid YAML: end of map not found; put quotes"},
      {"```yaml\npolicy: fair\n```\n", "1: invalid YAML: unknown token; remove the Markdown"},
      {"{\n// note\n\"policy\": \"fair\"}", "2: a key is missing or is not a name; start comments"},
      {R"(host_root: "\ud83c\udf0a")", "1: invalid YAML: invalid unicode; write the character"},
      {"policy: fair\nset_point:5m\n", "2: unknown key 'set_point:5m'; put a space"},
      {"host_root: '/a\u00A0b'", "1: host_root '/a\\xa0b' has a no-break space"},
      {",", "1: invalid YAML"},
      {"set_point:50m\n", "1: the file is not a map"},
      {"policy: fair\nhost_root: !env HOME\n", "2: the tag '!env'"},
      {"host_root: /caf\xE9\n", "1: the line is not UTF-8"},
      {"policy: fair\n\x01\n", "2: the line has a control character"},
      {"host_root: \u201C/host\u201D\n", "1: host_root '\u201C/host\u201D' has typographic quotes"},
      {"<<: 5\n", "1: '<<' merges only maps"},
  });
}

TEST(SettingsFile, ExplainsBadKeys) {
  expect_refused({
      {"\nsetpoint: 5m\n", "2: unknown key 'setpoint'; did you mean 'set_point'?"},
      {"metric:\n  warmup: 1s\n", "1: unknown key 'metric'; did you mean 'metrics'?"},
      {"metrics:\nwarmup: 1s\n", "2: unknown key 'warmup'; did you mean 'metrics.warmup'?"},
      {"colour: red\n", "1: unknown key 'colour'; use one of set_point, "},
      {"unused: &a {policy: fair}\n", "1: unknown key 'unused'"},
      {"policy: fair\n\npolicy: fair\n", "3: duplicate key 'policy', first set at a.yaml:1"},
      {"log.level: info\nlog:\n  level: info\n", "3: duplicate key 'log.level'"},
      {"prometheus: off\n", "1: prometheus is a section, not a value; set prometheus.listen"},
      {"set_point:\npolicy: fair\n", "1: set_point has no value"},
      {R"(tags: {"a\nb": {c: d}})", "1: a\\nb takes one value"},
      {"policy: [fair]\n", "1: policy takes one value"},
      {"priorities:\n  when: a\n", "1: priorities is not a list"},
      {"priorities:\n- nginx\n", "2: the list item is not a map"},
      {"priorities:\n- when: a\n- priority: 2\n", "2: the list item has no 'priority'"},
      {"priorities:\n- when: a\n  priorty: 2\n", "3: unknown key 'priorty'; did you mean"},
      {"priorities: [{when: a, priority: 1,5}]", "1: unknown key '5'; use a point for decimals"},
  });
}

TEST(SettingsFile, ExplainsBadValues) {
  expect_refused({
      {"set_point: 0.05",
       "1: set_point '0.05' has no unit; write millicores, as in 50m, or a percentage"},
      {"set_point: 1,1%", "1: set_point '1,1%' has a comma; use a point"},
      {"set_point: 0m", "1: set_point '0m' leaves the agent no CPU"},
      {"set_point: -1%", "1: set_point '-1%' leaves the agent no CPU"},
      {"set_point: 4001m", "1: set_point '4001m' is more than all CPUs; give at most 4000m"},
      {"set_point: 100.1%", "1: set_point '100.1%' is more than all CPUs"},
      {"set_point: nan%", "1: set_point 'nan%' is not an amount of CPU"},
      {"policy: \"fa\\nir\"", "1: policy 'fa\\nir' is unknown; did you mean 'fair'?"},
      {"priorities: [{when: a, priority: 0}]", "1: priority '0' is out of range"},
      {"metrics.max_series: 99", "1: metrics.max_series '99' is out of range"},
      {"metrics.max_series: 500.000", "1: metrics.max_series '500.000' is not a plain whole"},
      {"metrics.warmup: 60", "1: metrics.warmup '60' has no unit"},
      {"metrics.warmup: -1s", "1: metrics.warmup '-1s' is not a duration"},
      {"metrics.warmup: 1e300h", "1: metrics.warmup '1e300h' is too long"},
      {"prometheus.listen: 9544", "1: prometheus.listen '9544' is not an address"},
      {"prometheus.listen: a:65536", "1: prometheus.listen 'a:65536' has a port out of range"},
      {"prometheus.listen: ::1:80", "1: prometheus.listen '::1:80' has an invalid host"},
      {"prometheus.listen: 127.0.1:80", "1: prometheus.listen '127.0.1:80' has an invalid host"},
  });
}

TEST(SettingsFile, BoundsWhatAFileCanCost) {
  std::string bomb = "x-bomb: [&a0 [x, x]";
  for (int i = 1; i < 25; ++i) {
    bomb +=
        ", &a" + std::to_string(i) + " [" + repeated("*a" + std::to_string(i - 1) + ",", 9) + "]";
  }
  expect_refused({
      {bomb + "]", "1: the file expands to more than"},
      {"a: &a " + std::string(100'000, 'x') + "\nb: [" + repeated("*a,", 50) + "]",
       "2: the file expands to more than"},
      {"a: &a [*a]", "1: the alias is inside its own anchor"},
      {"a: " + std::string(10'000, '['), "1: values are nested more than 32 deep"},
      {"a: &a " + repeated("[", 20) + repeated("]", 20) + "\nb: " + repeated("[", 20) + "*a" +
           repeated("]", 20),
       "2: values are nested more than 32 deep"},
      {std::string(kMaxSettingsBytes + 1, '#'), "1: the file is larger than 256 KiB"},
  });
}

TEST(SettingsFile, DamagedFilesLoadOrGetOneLocatedLine) {
  constexpr std::string_view kDamage = "\n\t :-,[]{}\"'&*!|>#%?\\0x\xFF";
  const std::regex located("accepted|a\\.yaml:\\d+: .+; .+");
  for (unsigned seed = 0; seed < 2000; ++seed) {
    std::mt19937 random(seed);
    std::string text(kClean);
    for (unsigned i = 0; i <= seed % 4; ++i) {
      text[random() % text.size()] = kDamage[random() % kDamage.size()];
    }
    ASSERT_TRUE(std::regex_match(error_of(text), located)) << error_of(text) << "\n" << text;
  }
}

}  // namespace
}  // namespace spillway
