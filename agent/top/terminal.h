#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "agent/top/screen.h"
#include "agent/top/view.h"

struct screen;  // ncurses's SCREEN; its header is full of macros with common names

namespace spillway::top {

// Throws unless standard input and output are a terminal.
void require_terminal();

// Owns the terminal in full-screen mode, and restores it when destroyed. One at a time.
class Terminal {
 public:
  Terminal();
  ~Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;

  Screen size() const;
  void show(const std::vector<Line>& lines) const;

  // A resize is kRedraw. A hang-up or a signal to end is kQuit.
  std::optional<Action> wait_for_action(std::chrono::milliseconds patience);

 private:
  ::screen* curses_ = nullptr;
  bool unicode_ = false;
  bool colour_ = false;
};

}  // namespace spillway::top
