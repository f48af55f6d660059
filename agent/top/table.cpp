#include "agent/top/table.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "agent/top/cells.h"

namespace spillway::top {
namespace {

constexpr double kStandardErrorsFor95 = 1.96;
constexpr double kNoValue = -1;

// It shows either a `name` or a `number`.
struct Column {
  const char* title;
  int width;
  int from_screen_width = 0;  // narrower screens leave it out
  std::string Subject::*name = nullptr;
  double (*number)(const Row&) = nullptr;
  std::string (*format)(double) = format_count;
  bool stretches = false;
  bool sorted_at_first = false;
};

template <double Counters::*Field>
double rate(const Row& row) {
  return row.rates.*Field;
}

double bytes(const Row& row) { return row.rates.bytes(); }
double drop(const Row& row) { return row.drop_probability; }

// Half of the 95% interval, as a share of the estimate.
double margin(const Row& row) {
  if (row.rates.samples == 0 || bytes(row) == 0) return kNoValue;
  return kStandardErrorsFor95 * std::sqrt(row.rates.variance) / bytes(row);
}

Column stretching(Column column) {
  column.stretches = true;
  return column;
}

Column sorted_at_first(Column column) {
  column.sorted_at_first = true;
  return column;
}

std::vector<Column> call_columns(std::vector<Column> columns) {
  columns.insert(columns.end(),
                 {sorted_at_first({"CALLS/s", 8, 0, nullptr, rate<&Counters::offered>}),
                  {"KEPT/s", 7, 60, nullptr, rate<&Counters::kept>},
                  {"LOST/s", 7, 100, nullptr, rate<&Counters::lost>},
                  {"DROP", 6, 0, nullptr, drop, format_percent},
                  {"READ/s", 8, 48, nullptr, rate<&Counters::read_bytes>, format_bytes},
                  {"WRITE/s", 8, 48, nullptr, rate<&Counters::written_bytes>, format_bytes},
                  {"ERR/s", 6, 80, nullptr, rate<&Counters::errors>}});
  return columns;
}

std::vector<Column> estimate_columns(const char* target) {
  return {stretching({target, 8, 0, &Subject::target}),
          {"PROGRAM", 15, 64, &Subject::program},
          {"CONTAINER", 12, 110, &Subject::container_id},
          {"DIR", 5, 40, &Subject::direction},
          sorted_at_first({"BYTES/s", 8, 0, nullptr, bytes, format_bytes}),
          {"MARGIN", 7, 0, nullptr, margin, format_percent},
          {"OPS/s", 6, 80, nullptr, rate<&Counters::operations>},
          {"SAMPLES/s", 10, 100, nullptr, rate<&Counters::samples>},
          {"DROP", 6, 72, nullptr, drop, format_percent}};
}

std::vector<Column> columns_of(Tab tab) {
  if (tab == kFiles) return estimate_columns("FILE");
  if (tab == kConnections) return estimate_columns("ENDPOINT");
  if (tab == kContainers) {
    return call_columns({stretching({"CONTAINER", 8, 0, &Subject::container_id})});
  }
  return call_columns({stretching({"PROGRAM", 8, 0, &Subject::program}),
                       {"CONTAINER", 12, 72, &Subject::container_id}});
}

// Ties keep the model's order, by subject, so that idle rows stay where they are.
std::vector<const Row*> sort_rows(const std::vector<Row>& rows, const Column& by, bool reversed) {
  std::vector<const Row*> sorted;
  sorted.reserve(rows.size());
  for (const Row& row : rows) sorted.push_back(&row);
  std::stable_sort(sorted.begin(), sorted.end(), [&](const Row* a, const Row* b) {
    if (reversed) std::swap(a, b);
    return by.name ? a->subject.*by.name < b->subject.*by.name : by.number(*a) > by.number(*b);
  });
  return sorted;
}

std::string text_of(const Column& column, const Row& row, bool unicode) {
  if (column.number) {
    const double value = column.number(row);
    return value == kNoValue ? "-" : column.format(value);
  }
  const std::string& name = row.subject.*column.name;
  if (column.name == &Subject::container_id && name.empty()) return "(host)";
  return displayable(name, unicode);
}

std::string align(const Column& column, const std::string& text, Keep keep) {
  if (column.name) return fit(text, column.width, keep);
  return fit(fit("", column.width - width_of(text)) + text, column.width);
}

}  // namespace

TableState initial_state(Tab tab) {
  const std::vector<Column> columns = columns_of(tab);
  TableState state;
  while (!columns[state.sort_column].sorted_at_first) ++state.sort_column;
  return state;
}

int neighbouring_column(Tab tab, const TableState& state, int step, int width) {
  const std::vector<Column> columns = columns_of(tab);
  const int count = static_cast<int>(columns.size());
  int index = state.sort_column;
  do {
    index = (index + step + count) % count;
  } while (columns[index].from_screen_width > width);
  return index;
}

std::vector<Line> draw_table(Tab tab, const std::vector<Row>& rows, const TableState& state,
                             const Screen& area) {
  std::vector<Column> columns = columns_of(tab);
  const Column by = columns[state.sort_column];
  std::erase_if(columns, [&](const Column& c) { return c.from_screen_width > area.columns; });
  int spare = area.columns;
  for (const Column& column : columns) spare -= column.width + 1;

  Line heading;
  for (Column& column : columns) {
    if (column.stretches) column.width += std::max(spare, 0);
    std::string title = column.title;
    if (column.title == by.title) {
      const bool rising = (by.name != nullptr) != state.reversed;
      title += area.unicode ? (rising ? "▲" : "▼") : (rising ? "^" : "v");
    }
    heading.push_back({align(column, title, Keep::kStart) + " ", Style::kHeading});
  }

  std::vector<Line> lines{heading};
  const std::vector<const Row*> sorted = sort_rows(rows, by, state.reversed);
  for (int i = state.first_row; i < std::ssize(sorted) && std::ssize(lines) < area.rows; ++i) {
    Line& line = lines.emplace_back();
    for (const Column& column : columns) {
      // The end of a path says more than its start.
      const Keep keep = column.name == &Subject::target ? Keep::kEnd : Keep::kStart;
      line.push_back({align(column, text_of(column, *sorted[i], area.unicode), keep) + " ",
                      column.title == by.title ? Style::kStrong : Style::kPlain});
    }
  }
  return lines;
}

}  // namespace spillway::top
