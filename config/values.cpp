#include "config/values.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <filesystem>

#include "config/message.h"
#include "config/text.h"

namespace spillway {
namespace {

using namespace std::chrono_literals;
using Kind = YamlNode::Kind;

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz";

// Set-points are whole nanocores, so that printing one and reading it back changes nothing.
constexpr double kNanocoresPerCore = 1e9;
constexpr double kNanocoresPerMillicore = 1e6;

struct TimeUnit {
  std::string_view name;
  std::chrono::milliseconds length;
};

// Longest first, and the printed spelling before its synonym.
constexpr std::array kTimeUnits{
    TimeUnit{"d", 24h}, TimeUnit{"h", 1h},   TimeUnit{"m", 1min}, TimeUnit{"min", 1min},
    TimeUnit{"s", 1s},  TimeUnit{"sec", 1s}, TimeUnit{"ms", 1ms},
};
constexpr std::chrono::days kLongestDuration{365};

struct SizeUnit {
  std::string_view name;
  std::uint64_t bytes;
};

// Largest first.
constexpr std::array kSizeUnits{
    SizeUnit{"TiB", 1ULL << 40},
    SizeUnit{"TB", 1'000'000'000'000},
    SizeUnit{"GiB", 1 << 30},
    SizeUnit{"GB", 1'000'000'000},
    SizeUnit{"MiB", 1 << 20},
    SizeUnit{"MB", 1'000'000},
    SizeUnit{"KiB", 1 << 10},
    SizeUnit{"kB", 1'000},
    SizeUnit{"B", 1},
};
// A double holds every whole number up to here.
constexpr std::uint64_t kLargestSize = 1ULL << 50;

// Tools that follow YAML 1.1 rewrite a plain `off` as `false`.
bool means_off(std::string_view word) { return word == "off" || word == "false" || word == "no"; }

// 1,500 is one and a half or fifteen hundred, depending on who wrote it.
std::string numeric_text(const YamlNode& node) {
  std::string text = parse_text(node);
  if (text.find(',') != std::string::npos) {
    refuse_value(node, "has a comma", "use a point for decimals, and no thousands separator");
  }
  return text;
}

// Removes a finite number, and the blanks after it, from the front of `text`.
std::optional<double> take_number(std::string_view& text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || !std::isfinite(number)) return std::nullopt;
  text = trim(text.substr(end - text.data()));
  return number;
}

const TimeUnit* take_time_unit(std::string_view& text) {
  const std::string_view name = text.substr(0, text.find_first_not_of(kLetters));
  text = trim(text.substr(name.size()));
  for (const TimeUnit& unit : kTimeUnits) {
    if (unit.name == name) return &unit;
  }
  return nullptr;
}

bool is_ipv6(const std::string& host) {
  in6_addr address{};
  return inet_pton(AF_INET6, host.c_str(), &address) == 1;
}

bool is_ipv4_or_name(const std::string& host) {
  in_addr address{};
  if (has_only(host, "0123456789.")) return inet_pton(AF_INET, host.c_str(), &address) == 1;
  return has_only(host, fmt::format("{}{}.-_", kLetters, kDigits));
}

}  // namespace

void refuse_value(const YamlNode& node, std::string_view cause, std::string_view remedy) {
  refuse(node.origin, fmt::format("{} {} {}", escaped(node.key), excerpt(node.text), cause),
         remedy);
}

bool has_only(std::string_view text, std::string_view allowed) {
  return !text.empty() && text.find_first_not_of(allowed) == std::string_view::npos;
}

std::string parse_text(const YamlNode& node) {
  if (node.kind == Kind::kList || node.kind == Kind::kMap) {
    refuse(node.origin, fmt::format("{} takes one value, not a list or a map", escaped(node.key)),
           "write it after the colon, in quotes if it has brackets");
  }
  const std::string_view text = trim(node.text);
  if (text.empty()) {
    refuse(node.origin, escaped(node.key) + " has no value", "give one, or leave it out");
  }
  if (!is_utf8(text)) refuse_value(node, "is not UTF-8", "write it in UTF-8");
  if (text.find('\0') != std::string_view::npos) refuse_value(node, "has a NUL", "remove it");
  if (text.find("\u00A0") != std::string_view::npos) {
    refuse_value(node, "has a no-break space", "type it again with plain spaces");
  }
  for (const std::string_view quote : {"\u201C", "\u201D", "\u2018"}) {
    if (text.find(quote) != std::string_view::npos) {
      refuse_value(node, "has typographic quotes", "use straight quotes");
    }
  }
  return std::string(text);
}

std::size_t parse_choice(const YamlNode& node, std::span<const std::string_view> choices) {
  const std::string word = lowercase(parse_text(node));
  for (std::size_t i = 0; i < choices.size(); ++i) {
    if (word == choices[i] || (choices[i] == "off" && means_off(word))) return i;
  }
  refuse_value(node, "is unknown", suggest(word, choices));
}

bool parse_bool(const YamlNode& node) {
  const std::string word = lowercase(parse_text(node));
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (means_off(word) || word == "0") return false;
  refuse_value(node, "is not a truth value", "write true or false");
}

std::string resolve_path(std::string_view path, std::string_view directory) {
  if (directory.empty()) return std::string(path);
  while (path.starts_with("./") && !path.starts_with(".//")) path.remove_prefix(2);
  return std::filesystem::path(directory) / path;
}

double parse_number(const YamlNode& node, double least, double most) {
  const std::string text = numeric_text(node);
  std::string_view rest = text;
  const std::optional<double> number = take_number(rest);
  const std::string remedy = fmt::format("give a number from {} to {}", least, most);
  if (!number || !rest.empty()) refuse_value(node, "is not a number", remedy);
  if (*number < least || *number > most) refuse_value(node, "is out of range", remedy);
  return *number;
}

std::size_t parse_count(const YamlNode& node, std::size_t least, std::size_t most) {
  const std::string text = numeric_text(node);
  // JSON writers produce 500.0, but 500.000 may have a thousands separator.
  const bool ambiguous = text.find('.') != std::string::npos && !text.ends_with(".0");
  const double number = parse_number(node, static_cast<double>(least), static_cast<double>(most));
  if (ambiguous || number != std::floor(number)) {
    refuse_value(node, "is not a plain whole number", "write digits only");
  }
  return static_cast<std::size_t>(number);
}

double parse_set_point(const YamlNode& node, unsigned cpu_count) {
  const std::string text = numeric_text(node);
  std::string_view unit = text;
  const std::optional<double> number = take_number(unit);
  if (!number || (unit != "m" && unit != "%")) {
    refuse_value(node, number && unit.empty() ? "has no unit" : "is not an amount of CPU",
                 "write millicores, as in 50m, or a percentage of all CPUs, as in 1.1%");
  }
  const double all_cpus = cpu_count * kNanocoresPerCore;
  const double nanocores =
      std::round(*number * (unit == "m" ? kNanocoresPerMillicore : all_cpus / 100));
  if (nanocores <= 0) {
    refuse_value(node, "leaves the agent no CPU", "give more than zero, such as 50m");
  }
  if (nanocores > all_cpus) {
    refuse_value(node, "is more than all CPUs",
                 fmt::format("give at most {}, or 100%", format_set_point(cpu_count)));
  }
  return nanocores / kNanocoresPerCore;
}

std::string format_set_point(double cores) {
  return fmt::format("{}m", std::round(cores * kNanocoresPerCore) / kNanocoresPerMillicore);
}

std::chrono::milliseconds parse_duration(const YamlNode& node) {
  const std::string text = lowercase(numeric_text(node));
  if (text == "0") return 0ms;
  std::chrono::duration<double, std::milli> total{0};
  for (std::string_view rest = text; !rest.empty();) {
    const std::optional<double> number = take_number(rest);
    const bool bare = number && rest.empty();
    const TimeUnit* unit = take_time_unit(rest);
    if (!number || *number < 0 || unit == nullptr) {
      refuse_value(node, bare ? "has no unit" : "is not a duration",
                   "write a number with ms, s, m, h or d, as in 90s or 1h30m");
    }
    total += *number * unit->length;
  }
  if (total > kLongestDuration) {
    refuse_value(node, "is too long", "give at most " + format_duration(kLongestDuration));
  }
  return std::chrono::round<std::chrono::milliseconds>(total);
}

std::string format_duration(std::chrono::milliseconds duration) {
  if (duration == 0ms) return "0s";
  const auto* const unit = std::find_if(kTimeUnits.begin(), kTimeUnits.end(),
                                        [&](const auto& u) { return duration % u.length == 0ms; });
  return fmt::format("{}{}", duration / unit->length, unit->name);
}

std::uint64_t parse_size(const YamlNode& node) {
  const std::string text = lowercase(numeric_text(node));
  std::string_view rest = text;
  const std::optional<double> number = take_number(rest);
  const std::string name = fmt::format("{}{}", rest, rest.ends_with('b') ? "" : "b");
  const auto* const unit = std::ranges::find_if(
      kSizeUnits, [&](const SizeUnit& known) { return lowercase(known.name) == name; });
  if (!number || *number < 0 || rest.empty() || unit == kSizeUnits.end()) {
    refuse_value(node, number && rest.empty() ? "has no unit" : "is not a size",
                 "write a number with MB, MiB, GB, GiB, TB or TiB, as in 500MB or 1GiB");
  }
  const std::size_t point = text.find('.');
  if (point != std::string::npos && *number >= 1 &&
      text.find_first_not_of(kDigits, point + 1) == point + 4) {
    refuse_value(node, "may have a thousands separator", "leave it out, or give fewer decimals");
  }
  const double bytes = std::round(*number * static_cast<double>(unit->bytes));
  if (bytes > kLargestSize) {
    refuse_value(node, "is too large", "give at most " + format_size(kLargestSize));
  }
  return static_cast<std::uint64_t>(bytes);
}

std::string format_size(std::uint64_t bytes) {
  const auto* const unit = std::ranges::find_if(
      kSizeUnits, [&](const SizeUnit& known) { return bytes % known.bytes == 0; });
  return fmt::format("{}{}", bytes / unit->bytes, unit->name);
}

std::optional<HostPort> parse_listen_address(const YamlNode& node) {
  return parse_address(node, "write HOST:PORT, \"[IPV6]:PORT\", :PORT or off");
}

std::optional<HostPort> parse_address(const YamlNode& node, std::string_view forms) {
  const std::string text = lowercase(parse_text(node));
  if (means_off(text)) return std::nullopt;
  const std::size_t colon = text.rfind(':');
  if (colon == std::string::npos || !has_only(text.substr(colon + 1), kDigits)) {
    refuse_value(node, "is not an address with a port", forms);
  }

  HostPort address{colon == 0 ? "0.0.0.0" : text.substr(0, colon)};
  const bool bracketed = address.host.starts_with('[') && address.host.ends_with(']');
  if (bracketed) address.host = address.host.substr(1, address.host.size() - 2);
  if (!(bracketed ? is_ipv6(address.host) : is_ipv4_or_name(address.host))) {
    refuse_value(node, "has an invalid host", forms);
  }
  const char* const end = text.data() + text.size();
  if (std::from_chars(&text[colon + 1], end, address.port).ec != std::errc()) {
    refuse_value(node, "has a port out of range", "give 1 to 65535, or 0 for any free port");
  }
  return address;
}

std::string format_listen_address(const std::optional<HostPort>& address) {
  if (!address) return "off";
  if (is_ipv6(address->host)) return fmt::format("[{}]:{}", address->host, address->port);
  return fmt::format("{}:{}", address->host, address->port);
}

std::span<const YamlNode> parse_list(const YamlNode& node, std::string_view example) {
  if (node.kind != Kind::kList && node.kind != Kind::kNull) {
    refuse(node.origin, node.key + " is not a list",
           fmt::format("start each item with a dash, as in '- {}'", example));
  }
  return node.children;
}

void check_members(const YamlNode& item, std::span<const std::string_view> allowed) {
  if (item.kind != Kind::kMap) {
    refuse(item.origin, "the list item is not a map",
           fmt::format("give it the keys {}", fmt::join(allowed, ", ")));
  }
  for (const YamlNode& member : item.children) {
    if (std::find(allowed.begin(), allowed.end(), member.key) != allowed.end()) continue;
    // In braces, a comma cuts `priority: 1,5` or a filter short, and the rest reads as a key.
    refuse(member.origin, "unknown key " + excerpt(member.key),
           member.kind == Kind::kNull && closest_choice(member.key, allowed).empty()
               ? "use a point for decimals, and put quotes around text that has a comma"
               : suggest(member.key, allowed));
  }
}

const YamlNode& required_member(const YamlNode& item, std::string_view key) {
  const YamlNode* member = item.find(key);
  if (member == nullptr) {
    refuse(item.origin, fmt::format("the list item has no '{}'", key),
           "add it, lined up with the item's other keys and without a dash");
  }
  return *member;
}

}  // namespace spillway
