#include "config/loader.h"

#include <fmt/format.h>

#include <cctype>
#include <filesystem>
#include <utility>

#include "config/audit_keys.h"
#include "config/dragent.h"
#include "config/dragent_keys.h"
#include "config/message.h"
#include "config/schema.h"
#include "config/text.h"
#include "config/yaml_tree.h"

namespace spillway {
namespace {

using Kind = YamlNode::Kind;

constexpr std::string_view kVariablePrefix = "SPILLWAY_";

const SettingKey* find_key(std::string_view name) {
  for (const SettingKey& key : setting_keys()) {
    if (key.name == name) return &key;
  }
  return nullptr;
}

std::vector<std::string_view> key_names(std::string_view prefix = "") {
  std::vector<std::string_view> names;
  for (const SettingKey& key : setting_keys()) {
    if (key.name.starts_with(prefix)) names.push_back(key.name);
  }
  return names;
}

// What a misspelt name may have been meant as: the keys and their sections.
std::vector<std::string_view> known_names() {
  std::vector<std::string_view> names = key_names();
  for (const SettingKey& key : setting_keys()) {
    const std::size_t dot = key.name.find('.');
    if (dot == std::string_view::npos) continue;
    names.push_back(key.name.substr(0, dot));
    names.push_back(key.name.substr(0, key.name.rfind('.')));
  }
  return names;
}

[[noreturn]] void refuse_unknown_key(std::string_view name, std::string_view origin) {
  if (name.find(':') != std::string_view::npos) {
    refuse(origin, "unknown key " + excerpt(name), "put a space after the colon");
  }
  std::vector<std::string_view> choices = known_names();
  if (closest_choice(name, choices).empty()) choices = key_names();
  refuse(origin, "unknown key " + excerpt(name), suggest(name, choices));
}

// Walks a file, where `a: {b: 1}` and `a.b: 1` are the same key.
class FileReader {
 public:
  explicit FileReader(SettingKey::Target target) : target_(target) {}

  void read(const YamlNode& root) {
    if (root.kind != Kind::kMap && root.kind != Kind::kNull) {
      refuse(root.origin, "the file is not a map of settings",
             "write lines such as 'set_point: 50m', with a space after the colon");
    }
    for (const YamlNode& member : root.children) {
      if (!only_holds_anchors(member)) read_member(member, member.key);
    }
    for (const YamlNode& member : last_) find_key(member.key)->parse(member, target_);
  }

 private:
  static bool only_holds_anchors(const YamlNode& member) {
    return member.key.starts_with("x-") ||
           (member.anchor != 0 && closest_choice(member.key, known_names()).empty());
  }

  void read_member(YamlNode member, const std::string& name) {
    if (const SettingKey* key = find_key(name)) {
      const auto [first, is_new] = origins_.emplace(name, member.origin);
      if (!is_new) {
        refuse(member.origin,
               fmt::format("duplicate key '{}', also set at {}", name, first->second),
               "keep one of them");
      }
      member.key = name;
      if (key->parsed_last) {
        last_.push_back(std::move(member));
      } else {
        key->parse(member, target_);
      }
      return;
    }
    const std::vector<std::string_view> section = key_names(name + '.');
    if (section.empty()) refuse_unknown_key(name, member.origin);
    if (member.kind != Kind::kMap && member.kind != Kind::kNull) {
      refuse(member.origin, name + " is a section, not a value",
             fmt::format("set {}, with a space after the colon", fmt::join(section, " or ")));
    }
    for (const YamlNode& child : member.children) read_member(child, name + '.' + child.key);
  }

  SettingKey::Target target_;
  std::map<std::string, std::string> origins_;  // of the keys set so far
  std::vector<YamlNode> last_;
};

std::string variable_of(std::string_view key) {
  std::string variable(kVariablePrefix);
  for (const char letter : key) {
    variable += letter == '.' ? '_' : static_cast<char>(std::toupper(letter));
  }
  return variable;
}

void apply_environment(const SettingsSources& sources, LoadedSettings& loaded) {
  std::map<std::string, std::string> keys_by_variable;
  std::vector<std::string_view> variables;
  for (const SettingKey& key : setting_keys()) {
    if (key.shape == SettingKey::Shape::kList) continue;
    variables.push_back(keys_by_variable.emplace(variable_of(key.name), key.name).first->first);
  }
  std::vector<Override> last;
  for (const auto& [variable, value] : sources.environment) {
    // Templates and unit files leave a variable empty to mean that it is not set.
    if (!variable.starts_with(kVariablePrefix) || trim(value).empty()) continue;
    if (const auto key = keys_by_variable.find(variable); key != keys_by_variable.end()) {
      const Override change{key->second, value, variable};
      if (find_key(change.key)->parsed_last) {
        last.push_back(change);
      } else {
        apply_override(change, sources.cpu_count, loaded.settings);
      }
    } else if (!closest_choice(variable, variables).empty()) {
      // Only near misses: Kubernetes sets SPILLWAY_PORT and the like for a service of that name.
      loaded.warnings.push_back(fmt::format("{}: unknown variable, ignored; {}", escaped(variable),
                                            suggest(variable, variables)));
    }
  }
  for (const Override& change : last) apply_override(change, sources.cpu_count, loaded.settings);
}

// Some readers of environment files pass the quotes on.
std::string_view unquote(std::string_view text) {
  const bool quoted =
      text.size() >= 2 && (text[0] == '"' || text[0] == '\'') && text.back() == text[0];
  return quoted ? text.substr(1, text.size() - 2) : text;
}

YamlNode read_override(const Override& change, SettingKey::Shape shape) {
  // A scalar skips the YAML parser, to which [::1]:9544 is a syntax error.
  if (shape == SettingKey::Shape::kScalar) {
    return {.kind = Kind::kScalar, .text = std::string(unquote(trim(change.value)))};
  }
  try {
    return parse_yaml(change.value, change.origin);
  } catch (const SettingsError&) {
    if (shape != SettingKey::Shape::kSecrets) throw;
    // The parser's message may quote the text.
    refuse(change.origin, change.key + " is not a valid YAML map", "write {NAME: \"VALUE\"}");
  }
}

void insert_nested(std::string_view name, YamlNode value, YamlNode& map) {
  const std::size_t dot = name.find('.');
  const std::string head(name.substr(0, dot));
  if (dot == std::string_view::npos) {
    value.key = head;
    map.children.push_back(std::move(value));
    return;
  }
  if (map.children.empty() || map.children.back().key != head) {
    map.children.push_back({.kind = Kind::kMap, .key = head});
  }
  insert_nested(name.substr(dot + 1), std::move(value), map.children.back());
}

YamlNode dragent_keys_of(const Settings& settings) {
  if (!settings.sysdig) return {};
  return {.kind = Kind::kMap, .children = print_dragent_keys(*settings.sysdig)};
}

}  // namespace

LoadedSettings load_settings(const SettingsSources& sources) {
  return load_settings_text(sources.file ? read_settings_file(*sources.file) : "", sources);
}

LoadedSettings load_settings_text(std::string_view text, const SettingsSources& sources) {
  LoadedSettings loaded;
  Settings& settings = loaded.settings;
  const std::string directory = sources.file && !sources.file->empty()
                                    ? std::filesystem::absolute(*sources.file).parent_path()
                                    : "";
  const YamlNode own_keys = take_dragent_keys(
      parse_settings_yaml(text, sources.file.value_or("settings")), sources, directory, loaded);
  FileReader({settings, sources.cpu_count, directory}).read(own_keys);
  apply_environment(sources, loaded);
  for (const Override& flag : sources.flags) apply_override(flag, sources.cpu_count, settings);
  check_audit(settings.audit, sources.flags);

  if (settings.policy == "fair" && !settings.priorities.empty()) {
    loaded.warnings.push_back(settings.priorities.front().when.origin +
                              ": the fair policy ignores priorities; set 'policy: priority'");
  }
  return loaded;
}

void apply_override(const Override& change, unsigned cpu_count, Settings& settings) {
  const SettingKey* key = find_key(change.key);
  if (key == nullptr) {
    refuse(change.origin, "unknown key " + excerpt(change.key), suggest(change.key, key_names()));
  }
  YamlNode value = read_override(change, key->shape);
  value.key = change.key;
  value.origin = change.origin;
  key->parse(value, {settings, cpu_count});
}

bool applies_while_running(std::string_view key) {
  const SettingKey* known = find_key(key);
  return known != nullptr && known->applies == SettingKey::Applies::kOnReload;
}

std::string to_yaml(const Settings& settings) {
  YamlNode root{.kind = Kind::kMap};
  for (const SettingKey& key : setting_keys()) insert_nested(key.name, key.print(settings), root);
  for (YamlNode theirs = dragent_keys_of(settings); YamlNode & key : theirs.children)
    root.children.push_back(std::move(key));
  return write_yaml(root);
}

std::vector<std::string_view> keys_needing_restart(const Settings& running,
                                                   const Settings& wanted) {
  std::vector<std::string_view> names;
  for (const SettingKey& key : setting_keys()) {
    const bool differs = key.shape == SettingKey::Shape::kSecrets
                             ? running.otlp.headers != wanted.otlp.headers
                             : write_yaml(key.print(running)) != write_yaml(key.print(wanted));
    if (differs && key.applies == SettingKey::Applies::kOnRestart) names.push_back(key.name);
  }
  if (write_yaml(dragent_keys_of(running)) != write_yaml(dragent_keys_of(wanted)) ||
      (running.sysdig && wanted.sysdig && running.sysdig->web.users != wanted.sysdig->web.users)) {
    names.emplace_back("a key of Sysdig's");
  }
  return names;
}

}  // namespace spillway
