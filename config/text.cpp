#include "config/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "config/message.h"

namespace spillway {
namespace {

constexpr std::string_view kByteOrderMark = "\uFEFF";
constexpr std::array<std::string_view, 2> kNoBreakSpaces{"\u00A0", "\u202F"};

void append_utf8(char32_t code, std::string& text) {
  constexpr std::array<char32_t, 3> kLimits{0x80, 0x800, 0x10000};
  constexpr std::array<char32_t, 4> kLeads{0x00, 0xC0, 0xE0, 0xF0};
  auto tail = std::upper_bound(kLimits.begin(), kLimits.end(), code) - kLimits.begin();
  text += static_cast<char>(kLeads.at(tail) | code >> (6 * tail));
  while (tail-- > 0) text += static_cast<char>(0x80 | (code >> (6 * tail) & 0x3F));
}

// Not iconv, which needs modules that small container images leave out.
std::string from_utf16(std::string_view bytes, std::endian order, std::string_view source) {
  const std::size_t high = order == std::endian::big ? 0 : 1;
  const auto unit_at = [&](std::size_t i) -> char32_t {
    return static_cast<unsigned char>(bytes[i + high]) << 8 |
           static_cast<unsigned char>(bytes[i + 1 - high]);
  };
  if (bytes.size() % 2 != 0) {
    refuse(origin_at(source, 1), "the file is not whole UTF-16 text", "save it as UTF-8");
  }
  std::string text;
  for (std::size_t i = 0; i < bytes.size(); i += 2) {
    char32_t code = unit_at(i);
    if ((code & 0xFC00) == 0xD800 && i + 2 < bytes.size() && (unit_at(i + 2) & 0xFC00) == 0xDC00) {
      i += 2;
      code = 0x10000 + ((code & 0x3FF) << 10 | (unit_at(i) & 0x3FF));
    }
    append_utf8(code, text);
  }
  return text;
}

// Without a byte order mark, UTF-16 shows in the zero half of its first, ASCII, character.
std::string to_utf8(std::string_view bytes, std::string_view source) {
  if (bytes.size() < 2) return std::string(bytes);
  if (bytes.starts_with("\xFE\xFF") || bytes[0] == '\0') {
    return from_utf16(bytes, std::endian::big, source);
  }
  if (bytes.starts_with("\xFF\xFE") || bytes[1] == '\0') {
    return from_utf16(bytes, std::endian::little, source);
  }
  return std::string(bytes);
}

std::string clean_line(std::string_view raw) {
  while (raw.starts_with(kByteOrderMark)) raw.remove_prefix(kByteOrderMark.size());
  std::string line;
  // Text pasted from a web page has no-break spaces. From a quote on, they may be meant.
  while (!raw.empty() && raw[0] != '"' && raw[0] != '\'') {
    const auto* const space = std::find_if(kNoBreakSpaces.begin(), kNoBreakSpaces.end(),
                                           [&](std::string_view s) { return raw.starts_with(s); });
    const bool found = space != kNoBreakSpaces.end();
    line += found ? ' ' : raw[0];
    raw.remove_prefix(found ? space->size() : 1);
  }
  line += raw;
  line.erase(line.find_last_not_of(" \t") + 1);
  // YAML allows tabs before a comment, but yaml-cpp does not.
  if (trim(line).starts_with('#')) std::fill_n(line.begin(), line.find('#'), ' ');
  return line;
}

bool is_control(unsigned char byte) { return byte < ' ' && byte != '\t'; }

}  // namespace

std::string read_settings_file(const std::string& path) {
  std::string bytes(kMaxSettingsBytes + 1, '\0');
  std::ifstream file(path, std::ios::binary);
  file.read(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  if (!file && !file.eof()) {
    refuse(path, "cannot read the file: " + std::generic_category().message(errno),
           "check the path and its permissions");
  }
  bytes.resize(file.gcount());
  return bytes;
}

std::vector<std::string> decode_lines(std::string_view bytes, std::string_view source) {
  if (bytes.size() > kMaxSettingsBytes) {
    const std::string_view allowed = bytes.substr(0, kMaxSettingsBytes);
    refuse(origin_at(source, 1 + std::count(allowed.begin(), allowed.end(), '\n')),
           fmt::format("the file is larger than {} KiB", kMaxSettingsBytes / 1024),
           "check that it is the settings file, or shorten it");
  }
  const std::string text = to_utf8(bytes, source);
  std::vector<std::string> lines;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    if (std::any_of(line.begin(), line.end(), is_control)) {
      refuse(origin_at(source, lines.size() + 1), "the line has a control character",
             "save the file as plain UTF-8 text");
    }
    lines.push_back(clean_line(line));
    rest.remove_prefix(line.size());
    if (!rest.empty()) rest.remove_prefix(rest.starts_with("\r\n") ? 2 : 1);
  }
  return lines;
}

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    const auto lead = static_cast<unsigned char>(text[0]);
    const int ones = std::countl_one(lead);
    const std::string_view bytes = text.substr(0, std::max(ones, 1));
    char32_t code = lead & (0x7F >> ones);
    for (const char byte : bytes.substr(1)) code = code << 6 | (byte & 0x3F);
    if (code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) return false;
    // A character has one encoding, so this also finds the cut and the overlong.
    std::string encoded;
    append_utf8(code, encoded);
    if (encoded != bytes) return false;
    text.remove_prefix(bytes.size());
  }
  return true;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

}  // namespace spillway
