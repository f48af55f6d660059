#pragma once

#include <string>
#include <vector>

namespace spillway::top {

enum class Style { kPlain, kStrong, kHeading, kSelected, kUsage, kSetPoint, kAlarm };

struct Span {
  std::string text;
  Style style = Style::kPlain;
};

using Line = std::vector<Span>;

struct Screen {
  int columns = 0;
  int rows = 0;
  bool unicode = false;  // the locale is UTF-8; otherwise all output is ASCII
};

}  // namespace spillway::top
