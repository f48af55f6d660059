#pragma once

#include <array>
#include <vector>

#include "agent/top/model.h"
#include "agent/top/screen.h"
#include "agent/top/table.h"

namespace spillway::top {

enum class Action {
  kRedraw,
  kQuit,
  kNextTab,
  kPreviousTab,
  kShowPrograms,
  kShowContainers,
  kShowFiles,
  kShowConnections,
  kSortByNext,
  kSortByPrevious,
  kReverse,
  kUp,
  kDown,
  kPageUp,
  kPageDown,
  kHome,
  kEnd,
};

// What the user has chosen to see, and how it is laid out.
class View {
 public:
  View();

  void apply(Action action, const Model& model, const Screen& screen);

  // No more lines than the screen has, and none wider. `silent_seconds` is the last sample's age.
  std::vector<Line> draw(const Model& model, const Screen& screen, int silent_seconds) const;

 private:
  Tab tab_ = kPrograms;
  std::array<TableState, kTabCount> tables_;
};

}  // namespace spillway::top
