#pragma once

#include <deque>
#include <vector>

#include "agent/top/model.h"
#include "agent/top/screen.h"

namespace spillway::top {

// CPU use as a bar for each second, the newest at the right, under a line for the set-point. It
// fills `area`, which has at least three rows, and ends with the time axis.
std::vector<Line> draw_chart(const std::deque<CpuPoint>& history, const Screen& area);

}  // namespace spillway::top
