#include "agent/top/view.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/top/cells.h"
#include "agent/top/chart.h"

namespace spillway::top {
namespace {

constexpr int kFixedRows = 5;  // the title, the status, the tabs, the heading and the keys
constexpr int kLeastRowsForChart = 16;
constexpr int kLeastColumnsForChart = 24;
constexpr int kMostChartRows = 12;
constexpr int kSilenceWorthTellingSeconds = 3;
constexpr std::array<const char*, kTabCount> kTabNames{"Programs", "Containers", "Files",
                                                       "Connections"};

int chart_rows(const Screen& screen) {
  if (screen.rows < kLeastRowsForChart || screen.columns < kLeastColumnsForChart) return 0;
  return std::min(screen.rows / 3, kMostChartRows);
}

int page_rows(const Screen& screen) {
  return std::max(screen.rows - kFixedRows - chart_rows(screen), 1);
}

int clamp_first_row(int first_row, int row_count, const Screen& screen) {
  return std::clamp(first_row, 0, std::max(row_count - page_rows(screen), 0));
}

Line title_line(const Status& status, int silent_seconds, bool unicode) {
  Line line{{"Spillway  ", Style::kStrong}};
  if (silent_seconds >= kSilenceWorthTellingSeconds) {
    line.push_back({fmt::format("NO ANSWER FOR {} s  ", silent_seconds), Style::kAlarm});
  }
  if (status.saturated) line.push_back({"SATURATED  ", Style::kAlarm});
  line.push_back({displayable(
      fmt::format("policy {}, shedding {}, {}", status.policy, status.shedding, status.scope),
      unicode)});
  return line;
}

Line status_line(const Model& model) {
  Line line{{"CPU "},
            {format_millicores(model.status().used_cores), Style::kUsage},
            {"  set-point "},
            {format_millicores(model.status().set_point_cores), Style::kSetPoint}};
  if (!model.has_rates()) return line;
  const Counters& rates = model.overall().rates;
  line.push_back(
      {fmt::format("  calls {}/s  kept {}/s  shed {}  ", format_count(rates.offered),
                   format_count(rates.kept), format_percent(model.overall().drop_probability))});
  line.push_back({fmt::format("lost {}/s", format_count(rates.lost)),
                  rates.lost > 0 ? Style::kAlarm : Style::kPlain});
  return line;
}

// The brackets show the tab on a terminal that has no attributes.
Line tab_line(Tab current, const std::string& position) {
  Line line;
  for (std::size_t tab = 0; tab < kTabCount; ++tab) {
    const std::string name = fmt::format("{} {}", tab + 1, kTabNames[tab]);
    line.push_back(tab == current ? Span{"[" + name + "]", Style::kSelected}
                                  : Span{" " + name + " "});
  }
  line.push_back({"  " + position});
  return line;
}

Line key_line(bool unicode) {
  return {{"q", Style::kStrong},
          {" quit  "},
          {"Tab 1-4", Style::kStrong},
          {" table  "},
          {unicode ? "← →" : "< >", Style::kStrong},
          {" sort  "},
          {"r", Style::kStrong},
          {" reverse  "},
          {unicode ? "↑ ↓ PgUp PgDn" : "j k PgUp PgDn", Style::kStrong},
          {" scroll"}};
}

}  // namespace

View::View() {
  for (std::size_t tab = 0; tab < kTabCount; ++tab) tables_[tab] = initial_state(Tab{tab});
}

void View::apply(Action action, const Model& model, const Screen& screen) {
  TableState& table = tables_[tab_];
  const int row_count = static_cast<int>(model.rows(tab_).size());
  const auto scroll = [&](int rows) {
    const int shown = clamp_first_row(table.first_row, row_count, screen);
    table.first_row = clamp_first_row(shown + rows, row_count, screen);
  };
  const auto sort_by = [&](int step) {
    table = {.sort_column = neighbouring_column(tab_, table, step, screen.columns)};
  };
  const auto show = [&](std::size_t tab) { tab_ = Tab{tab % kTabCount}; };
  switch (action) {
    case Action::kRedraw:
    case Action::kQuit:
      return;
    case Action::kNextTab:
      return show(tab_ + 1);
    case Action::kPreviousTab:
      return show(tab_ + kTabCount - 1);
    case Action::kShowPrograms:
      return show(kPrograms);
    case Action::kShowContainers:
      return show(kContainers);
    case Action::kShowFiles:
      return show(kFiles);
    case Action::kShowConnections:
      return show(kConnections);
    case Action::kSortByNext:
      return sort_by(1);
    case Action::kSortByPrevious:
      return sort_by(-1);
    case Action::kReverse:
      table = {.sort_column = table.sort_column, .reversed = !table.reversed};
      return;
    case Action::kUp:
      return scroll(-1);
    case Action::kDown:
      return scroll(1);
    case Action::kPageUp:
      return scroll(-page_rows(screen));
    case Action::kPageDown:
      return scroll(page_rows(screen));
    case Action::kHome:
      return scroll(-row_count);
    case Action::kEnd:
      return scroll(row_count);
  }
}

std::vector<Line> View::draw(const Model& model, const Screen& screen, int silent_seconds) const {
  std::vector<Line> lines{title_line(model.status(), silent_seconds, screen.unicode),
                          status_line(model)};
  const auto append = [&](const std::vector<Line>& more) {
    lines.insert(lines.end(), more.begin(), more.end());
  };
  if (const int height = chart_rows(screen)) {
    append(draw_chart(model.history(), {screen.columns, height, screen.unicode}));
  }

  const std::vector<Row>& rows = model.rows(tab_);
  const int row_count = static_cast<int>(rows.size());
  TableState table = tables_[tab_];
  table.first_row = clamp_first_row(table.first_row, row_count, screen);
  const int last_row = std::min(table.first_row + page_rows(screen), row_count);
  const std::string position = fmt::format("{}-{} of {}", table.first_row + 1, last_row, row_count);
  lines.push_back(tab_line(tab_, rows.empty() ? "" : position));
  append(draw_table(tab_, rows, table, {screen.columns, page_rows(screen) + 1, screen.unicode}));
  if (rows.empty()) lines.push_back({{model.has_rates() ? "None seen." : "Measuring..."}});

  lines.resize(std::max(screen.rows, 0));
  if (screen.rows > 1) lines.back() = key_line(screen.unicode);
  for (Line& line : lines) line = clip(line, screen.columns);
  return lines;
}

}  // namespace spillway::top
