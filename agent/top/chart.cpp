#include "agent/top/chart.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "agent/top/cells.h"

namespace spillway::top {
namespace {

constexpr int kLabelWidth = 6;
// The scale grows no further than this for a spike, which would flatten all the rest.
constexpr double kMostSetPoints = 1.5;
constexpr std::array kEighths{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
constexpr std::array kAsciiEighths{" ", ".", ".", ".", ":", ":", ":", "#", "#"};

// The finest scale that shows the points and puts the latest set-point on the edge of a row, where
// an underscore marks it exactly. The top row is left for that mark.
double cores_per_row(const std::vector<CpuPoint>& points, int rows) {
  double least = 1e-6;
  for (const CpuPoint& point : points) {
    const double used = std::min(point.used_cores, kMostSetPoints * point.set_point_cores);
    least = std::max({least, used / rows, point.set_point_cores / (rows - 1)});
  }
  const double set_point = points.empty() ? 0 : points.back().set_point_cores;
  const double rows_below = std::floor(set_point / least + 1e-9);
  return rows_below >= 1 ? set_point / rows_below : least;
}

Span cell(const CpuPoint& point, int row, double scale, bool unicode) {
  const long eighths = std::clamp(std::lround((point.used_cores / scale - row) * 8), 0L, 8L);
  const long set_point_row = std::lround(point.set_point_cores / scale);
  if (eighths == 0 && row == set_point_row && point.set_point_cores > 0) {
    return {"_", Style::kSetPoint};
  }
  const bool over = row >= set_point_row && point.used_cores > point.set_point_cores;
  return {(unicode ? kEighths : kAsciiEighths)[eighths], over ? Style::kAlarm : Style::kUsage};
}

}  // namespace

std::vector<Line> draw_chart(const std::deque<CpuPoint>& history, const Screen& area) {
  const int rows = area.rows - 1;
  const int seconds = std::max(area.columns - kLabelWidth - 2, 0);
  const int shown = std::min(seconds, static_cast<int>(history.size()));
  const std::vector<CpuPoint> points(history.end() - shown, history.end());
  const double scale = cores_per_row(points, rows);
  const long set_point_row = shown ? std::lround(points.back().set_point_cores / scale) : 0;

  std::vector<Line> lines;
  for (int row = rows - 1; row >= 0; --row) {
    // A label gives the value at the lower edge of its row.
    const bool labelled = row == 0 || row == rows - 1 || row == set_point_row;
    Line line{{fmt::format("{:>{}} {}{:{}}", labelled ? format_millicores(row * scale) : "",
                           kLabelWidth, area.unicode ? "│" : "|", "", seconds - shown)}};
    for (const CpuPoint& point : points) {
      const bool cut = row == rows - 1 && point.used_cores > rows * scale;
      line.push_back(cut ? Span{area.unicode ? "▲" : "^", Style::kAlarm}
                         : cell(point, row, scale, area.unicode));
    }
    lines.push_back(line);
  }
  const std::string oldest = fmt::format("{} s ago", seconds);
  lines.push_back({{fit("", kLabelWidth + 2) + fit(oldest, seconds - 3) + "now"}});
  return lines;
}

}  // namespace spillway::top
