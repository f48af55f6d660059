#include "config/host_keys.h"

#include <algorithm>
#include <array>

#include "config/message.h"
#include "config/text.h"
#include "config/values.h"

namespace spillway {
namespace {

using enum SettingKey::Shape;
using enum SettingKey::Applies;
using Kind = YamlNode::Kind;
using Target = SettingKey::Target;
using Tags = decltype(Settings::tags);

bool is_blank(const YamlNode& node) { return node.children.empty() && trim(node.text).empty(); }

void add_tag(const YamlNode& node, std::string_view key, std::string_view value, Tags& tags) {
  if (key.empty()) refuse(node.origin, "a tag has no key", "write KEY:VALUE");
  if (value.empty()) value = "true";  // Prometheus drops a label that is empty
  const auto known = std::ranges::find(tags, key, &Tags::value_type::first);
  if (known == tags.end()) {
    tags.emplace_back(key, value);
  } else {
    known->second.append(",").append(value);
  }
}

void add_tags_in_text(const YamlNode& node, Tags& tags) {
  const std::string text = parse_text(node);
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view tag = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(rest.size(), tag.size() + 1));
    if (trim(tag).empty()) continue;
    const std::string_view key = tag.substr(0, tag.find(':'));
    add_tag(node, trim(key), trim(tag.substr(std::min(tag.size(), key.size() + 1))), tags);
  }
}

YamlNode print_tags(const Settings& from) {
  YamlNode map{.kind = Kind::kMap};
  for (const auto& [key, value] : from.tags) map.children.push_back(scalar(value, key));
  return map;
}

std::optional<std::string> parse_socket(const YamlNode& node) {
  if (node.kind == Kind::kNull) return std::nullopt;
  std::string path = parse_text(node);
  const std::string word = lowercase(path);
  if (word == "off" || word == "false" || word == "no") return "off";
  if (word.starts_with("unix:")) path.erase(0, word.starts_with("unix://") ? 7 : 5);
  if (!path.starts_with('/')) {
    refuse_value(node, "is not an absolute path", "give the socket's path on the host, or off");
  }
  return path;
}

template <auto Socket>
constexpr SettingKey socket_key(std::string_view name) {
  return {name, kScalar, kOnRestart,
          [](const YamlNode& value, Target to) {
            to.settings.containers.*Socket = parse_socket(value);
          },
          [](const Settings& from) {
            const std::optional<std::string>& path = from.containers.*Socket;
            return path ? scalar(*path) : YamlNode{};
          }};
}

constexpr std::array kKeys{
    SettingKey{"cluster", kScalar, kOnRestart,
               [](const YamlNode& value, Target to) {
                 to.settings.cluster = is_blank(value) ? "" : parse_text(value);
               },
               [](const Settings& from) {
                 return from.cluster.empty() ? YamlNode{} : scalar(from.cluster);
               }},
    SettingKey{"tags", kScalar, kOnRestart,
               [](const YamlNode& value, Target to) { to.settings.tags = parse_tags(value); },
               print_tags},
    socket_key<&ContainerSettings::docker_socket>("containers.docker_socket"),
    socket_key<&ContainerSettings::podman_socket>("containers.podman_socket"),
    socket_key<&ContainerSettings::containerd_socket>("containers.containerd_socket"),
    socket_key<&ContainerSettings::cri_socket>("containers.cri_socket"),
};

}  // namespace

std::span<const SettingKey> host_keys() { return kKeys; }

Tags parse_tags(const YamlNode& node) {
  Tags tags;
  if (node.kind == Kind::kScalar && !is_blank(node)) add_tags_in_text(node, tags);
  for (const YamlNode& child : node.children) {
    if (node.kind == Kind::kList || (is_blank(child) && child.key.find(':') != std::string::npos)) {
      // In brackets, `a:b` with no space is one word.
      YamlNode item = child;
      if (node.kind == Kind::kMap) item.text = child.key;
      item.key = "a tag";
      add_tags_in_text(item, tags);
    } else if (child.kind == Kind::kList) {
      for (const YamlNode& value : child.children)
        add_tag(child, trim(child.key), parse_text(value), tags);
    } else {
      add_tag(child, trim(child.key), is_blank(child) ? "" : parse_text(child), tags);
    }
  }
  return tags;
}

}  // namespace spillway
