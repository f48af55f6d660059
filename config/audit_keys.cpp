#include "config/audit_keys.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "config/message.h"
#include "config/text.h"
#include "config/values.h"

namespace spillway {
namespace {

using enum SettingKey::Shape;
using enum SettingKey::Applies;
using Kind = YamlNode::Kind;
using Target = SettingKey::Target;

constexpr std::string_view kDefault = "default";
constexpr std::size_t kMostCallsPerSecond = 1'000'000;
constexpr std::uint64_t kSmallestTrailBytes = 1 << 20;

// A template leaves a key of the file empty to unset it. An empty flag is more likely a slip in a
// script, and must not turn the trail off.
std::string parse_path(const YamlNode& node, std::string_view directory) {
  const bool is_empty = node.kind == Kind::kScalar && trim(node.text).empty();
  if (node.kind == Kind::kNull || (is_empty && !directory.empty())) return "";
  const std::string path = parse_text(node);
  const std::string word = lowercase(path);
  if (word == "off" || word == "false" || word == "no") return "";
  if (word == "on" || word == "true" || word == "yes") {
    refuse_value(node, "is not a path", "give one, or off");
  }
  return resolve_path(path, directory);
}

template <auto Path>
constexpr SettingKey path_key(std::string_view name) {
  return {name, kScalar, kOnRestart,
          [](const YamlNode& value, Target to) {
            to.settings.audit.*Path = parse_path(value, to.directory);
          },
          [](const Settings& from) {
            const std::string& path = from.audit.*Path;
            return path.empty() ? YamlNode{} : scalar(path);
          }};
}

// Without brackets, `exec, connect` is one value.
void add_calls(YamlNode item, std::set<std::string>& chosen) {
  item.key = "audit.calls";
  std::vector<std::string_view> choices{kDefault};
  choices.insert(choices.end(), kAuditCalls.begin(), kAuditCalls.end());
  const std::string text = parse_text(item);
  for (std::string_view rest = text; !rest.empty();) {
    item.text = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(rest.size(), item.text.size() + 1));
    const std::string_view name = choices.at(parse_choice(item, choices));
    if (name == kDefault) {
      const AuditSettings defaults;
      chosen.insert(defaults.calls.begin(), defaults.calls.end());
    } else {
      chosen.emplace(name);
    }
  }
}

// In the order of kAuditCalls, so that a reordered list needs no restart.
std::vector<std::string> parse_calls(const YamlNode& node) {
  std::set<std::string> chosen;
  if (node.kind != Kind::kScalar) {
    for (const YamlNode& item : parse_list(node, "exec")) add_calls(item, chosen);
  } else if (!trim(node.text).empty()) {
    add_calls(node, chosen);
  }
  if (chosen.empty()) {
    refuse(node.origin, "audit.calls is empty, so the trail would be too",
           "write [default], or a list such as [exec, connect]");
  }
  std::vector<std::string> calls;
  for (const std::string_view name : kAuditCalls) {
    if (chosen.contains(std::string(name))) calls.emplace_back(name);
  }
  return calls;
}

YamlNode print_calls(const Settings& from) {
  YamlNode list{.kind = Kind::kList};
  for (const std::string& name : from.audit.calls) list.children.push_back(scalar(name));
  return list;
}

void parse_max_size(const YamlNode& node, Target to) {
  const std::uint64_t bytes = parse_size(node);
  if (bytes < kSmallestTrailBytes) {
    refuse_value(node, "is too small", "give at least " + format_size(kSmallestTrailBytes));
  }
  to.settings.audit.max_bytes = bytes;
}

constexpr std::array kKeys{
    path_key<&AuditSettings::directory>("audit.directory"),
    path_key<&AuditSettings::key>("audit.key"),
    SettingKey{
        "audit.calls", kList, kOnRestart,
        [](const YamlNode& value, Target to) { to.settings.audit.calls = parse_calls(value); },
        print_calls},
    SettingKey{"audit.calls_per_second", kScalar, kOnRestart,
               [](const YamlNode& value, Target to) {
                 to.settings.audit.calls_per_second = parse_count(value, 1, kMostCallsPerSecond);
               },
               [](const Settings& from) { return scalar(from.audit.calls_per_second); }},
    SettingKey{"audit.max_size", kScalar, kOnRestart, parse_max_size,
               [](const Settings& from) { return scalar(format_size(from.audit.max_bytes)); }},
};

}  // namespace

std::span<const SettingKey> audit_keys() { return kKeys; }

void check_audit(const AuditSettings& audit, std::span<const Override> flags) {
  if (!audit.directory.empty() && audit.key.empty()) {
    throw SettingsError(
        "the audit trail has no key; make one with 'spillway audit keygen FILE', and give it as "
        "--audit-key or audit.key");
  }
  // A file may keep its key while the trail is off.
  const auto flag = std::ranges::find(flags, "audit.key", &Override::key);
  if (audit.directory.empty() && !audit.key.empty() && flag != flags.end()) {
    refuse(flag->origin, "there is no trail to sign",
           "give --audit DIR with the key from 'spillway audit keygen'");
  }
}

}  // namespace spillway
