#pragma once

#include <fmt/format.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "config/settings.h"
#include "config/yaml_tree.h"

// The kinds of value that keys take. Each parser throws SettingsError at the node's origin, and
// reads back what the matching formatter writes.
namespace spillway {

template <typename T>
YamlNode scalar(const T& value, std::string_view key = {}) {
  return {.kind = YamlNode::Kind::kScalar, .key = std::string(key), .text = fmt::to_string(value)};
}

// Throws a SettingsError that reads "ORIGIN: KEY 'VALUE' cause; remedy".
[[noreturn]] void refuse_value(const YamlNode& node, std::string_view cause,
                               std::string_view remedy);

// False for empty text.
bool has_only(std::string_view text, std::string_view allowed);

// A relative path is taken from `directory`, unless that is empty.
std::string resolve_path(std::string_view path, std::string_view directory);

// One value, trimmed and not empty.
std::string parse_text(const YamlNode& node);

// One of the lowercase `choices`, in any case. Returns its index.
std::size_t parse_choice(const YamlNode& node, std::span<const std::string_view> choices);

bool parse_bool(const YamlNode& node);
double parse_number(const YamlNode& node, double least, double most);
std::size_t parse_count(const YamlNode& node, std::size_t least, std::size_t most);

// "50m" or "1.1%", to cores.
double parse_set_point(const YamlNode& node, unsigned cpu_count);
std::string format_set_point(double cores);

// "500ms", "90s", "1h30m".
std::chrono::milliseconds parse_duration(const YamlNode& node);
std::string format_duration(std::chrono::milliseconds duration);

// "1GiB", "500 MB", "64Mi" or "2G", to bytes. Units with an i are powers of 1024.
std::uint64_t parse_size(const YamlNode& node);
std::string format_size(std::uint64_t bytes);

// "HOST:PORT", "[IPV6]:PORT", ":PORT", or "off" for none.
std::optional<HostPort> parse_listen_address(const YamlNode& node);
// The same, with the remedy that names the key's own `forms`.
std::optional<HostPort> parse_address(const YamlNode& node, std::string_view forms);
std::string format_listen_address(const std::optional<HostPort>& address);

// The items of a list. A key with nothing under it is an empty list.
std::span<const YamlNode> parse_list(const YamlNode& node, std::string_view example);

// Checks that a list item is a map with no keys but `allowed`.
void check_members(const YamlNode& item, std::span<const std::string_view> allowed);
const YamlNode& required_member(const YamlNode& item, std::string_view key);

}  // namespace spillway
