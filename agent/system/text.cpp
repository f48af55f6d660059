#include "agent/system/text.h"

#include <fmt/core.h>

#include <cstddef>
#include <cstdint>

namespace spillway {
namespace {

constexpr std::uint32_t kReplacement = 0xfffd;
constexpr std::string_view kReplacementBytes = "\xef\xbf\xbd";

struct Character {
  std::uint32_t code_point;
  std::string_view bytes;
};

// Removes one character from `text`, which is not empty. Of a malformed sequence it removes the
// longest prefix that could have begun a character, as the Unicode standard recommends.
Character take_character(std::string_view& text) {
  const auto byte = [&](std::size_t i) { return static_cast<std::uint8_t>(text[i]); };
  const auto take = [&](std::size_t count) {
    const std::string_view taken = text.substr(0, count);
    text.remove_prefix(count);
    return taken;
  };
  const auto malformed = [&](std::size_t count) {
    text.remove_prefix(count);
    return Character{kReplacement, kReplacementBytes};
  };

  const std::uint8_t lead = byte(0);
  if (lead < 0x80) return {lead, take(1)};
  if (lead < 0xc2 || lead > 0xf4) return malformed(1);
  std::size_t length = 2;
  if (lead >= 0xe0) length = 3;
  if (lead >= 0xf0) length = 4;

  // The second byte's range rules out overlong forms, surrogates and values past U+10FFFF.
  std::uint8_t lowest = 0x80;
  std::uint8_t highest = 0xbf;
  if (lead == 0xe0) lowest = 0xa0;
  if (lead == 0xed) highest = 0x9f;
  if (lead == 0xf0) lowest = 0x90;
  if (lead == 0xf4) highest = 0x8f;

  std::uint32_t code_point = lead & (0x7fU >> length);
  for (std::size_t i = 1; i < length; ++i) {
    if (i == text.size() || byte(i) < lowest || byte(i) > highest) return malformed(i);
    code_point = code_point << 6U | (byte(i) & 0x3fU);
    lowest = 0x80;
    highest = 0xbf;
  }
  return {code_point, take(length)};
}

bool is_control(std::uint32_t c) {
  return c < 0x20 || (c >= 0x7f && c <= 0x9f)          // C0, DEL and C1
         || c == 0x061c || c == 0x200e || c == 0x200f  // directional marks
         || (c >= 0x2028 && c <= 0x202e)               // line separators, embeddings, overrides
         || (c >= 0x2066 && c <= 0x2069);              // directional isolates
}

std::string escape(std::uint32_t c) {
  if (c == '\n') return "\\n";
  if (c == '\r') return "\\r";
  if (c == '\t') return "\\t";
  return c < 0x80 ? fmt::format("\\x{:02x}", c) : fmt::format("\\u{:04x}", c);
}

}  // namespace

std::string repair_utf8(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) result += take_character(text).bytes;
  return result;
}

std::string printable(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const Character character = take_character(text);
    if (is_control(character.code_point)) {
      result += escape(character.code_point);
    } else {
      result += character.bytes;
    }
  }
  return result;
}

}  // namespace spillway
