#pragma once

#include <vector>

#include "agent/top/model.h"
#include "agent/top/screen.h"

namespace spillway::top {

struct TableState {
  int sort_column = 0;
  bool reversed = false;  // unless so, numbers fall and names rise
  int first_row = 0;
};

// The busiest first.
TableState initial_state(Tab tab);

// The column after (`step` 1) or before (-1) the sorted one, among those that fit in `width`.
int neighbouring_column(Tab tab, const TableState& state, int step, int width);

// The heading and as many rows as fit in `area`.
std::vector<Line> draw_table(Tab tab, const std::vector<Row>& rows, const TableState& state,
                             const Screen& area);

}  // namespace spillway::top
