#include "agent/top/cells.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cwchar>
#include <vector>

#include "agent/system/text.h"

namespace spillway::top {
namespace {

struct Glyph {
  std::string_view bytes;
  int width;  // negative if the locale cannot show it
};

std::vector<Glyph> glyphs_of(std::string_view text) {
  std::vector<Glyph> glyphs;
  while (!text.empty()) {
    wchar_t character = 0;
    std::mbstate_t state{};
    const std::size_t length = std::mbrtowc(&character, text.data(), text.size(), &state);
    const bool valid = length > 0 && length <= text.size();
    glyphs.push_back({text.substr(0, valid ? length : 1), valid ? wcwidth(character) : -1});
    text.remove_prefix(glyphs.back().bytes.size());
  }
  return glyphs;
}

// The longest start or end of `text` that is no wider than `width`.
std::string_view shorten(std::string_view text, int width, Keep keep) {
  std::vector<Glyph> glyphs = glyphs_of(text);
  if (keep == Keep::kEnd) std::reverse(glyphs.begin(), glyphs.end());
  std::size_t size = 0;
  for (const Glyph& glyph : glyphs) {
    width -= glyph.width;
    if (width < 0) break;
    size += glyph.bytes.size();
  }
  return keep == Keep::kStart ? text.substr(0, size) : text.substr(text.size() - size);
}

// At most three digits, with a decimal where it fits.
std::string scaled(double value, double base, const std::array<const char*, 5>& units) {
  std::size_t unit = 0;
  for (; value >= 999.5 && unit + 1 < units.size(); ++unit) value /= base;
  const bool decimal = unit > 0 ? value < 99.95 : value > 0 && value < 0.95;
  return fmt::format("{:.{}f}{}", value, decimal ? 1 : 0, units[unit]);
}

}  // namespace

std::string displayable(std::string_view name, bool unicode) {
  const std::string text = printable(name);
  std::string result;
  for (const Glyph& glyph : glyphs_of(text)) {
    const bool ascii = static_cast<unsigned char>(glyph.bytes.front()) < 0x80;
    if (ascii || (unicode && glyph.width >= 0)) {
      result += glyph.bytes;
      continue;
    }
    for (const unsigned char byte : glyph.bytes) result += fmt::format("\\x{:02x}", byte);
  }
  return result;
}

int width_of(std::string_view text) {
  int width = 0;
  for (const Glyph& glyph : glyphs_of(text)) width += glyph.width;
  return width;
}

Line clip(const Line& line, int width) {
  Line clipped;
  for (const Span& span : line) {
    clipped.push_back({std::string(shorten(span.text, width, Keep::kStart)), span.style});
    width -= width_of(span.text);
    if (width <= 0) break;
  }
  return clipped;
}

std::string fit(std::string_view text, int width, Keep keep) {
  if (width <= 0) return {};
  std::string result(text);
  if (width_of(text) > width) {
    result = shorten(text, width - 1, keep);
    result.insert(keep == Keep::kStart ? result.size() : 0, "~");
  }
  result.append(width - width_of(result), ' ');
  return result;
}

std::string format_count(double count) { return scaled(count, 1000, {"", "k", "M", "G", "T"}); }

std::string format_bytes(double bytes) {
  return scaled(bytes, 1024, {" B", " KiB", " MiB", " GiB", " TiB"});
}

std::string format_percent(double share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share > 0.999 && share < 1) return ">99.9%";
  return fmt::format("{:.{}f}%", share * 100, share > 0 && share < 1 ? 1 : 0);
}

std::string format_millicores(double cores) {
  std::string text = fmt::format("{:.{}f}", cores * 1000, cores < 0.1 ? 1 : 0);
  if (text.ends_with(".0")) text.resize(text.size() - 2);
  return text + "m";
}

}  // namespace spillway::top
