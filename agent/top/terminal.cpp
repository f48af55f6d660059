#include "agent/top/terminal.h"

#include <curses.h>
#include <fmt/core.h>
#include <langinfo.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <clocale>
#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <string_view>
#include <utility>

namespace spillway::top {
namespace {

constexpr std::array kEndingSignals{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

constexpr std::pair<int, Action> kBindings[] = {
    {'q', Action::kQuit},
    {'Q', Action::kQuit},
    {'\t', Action::kNextTab},
    {KEY_BTAB, Action::kPreviousTab},
    {'1', Action::kShowPrograms},
    {'2', Action::kShowContainers},
    {'3', Action::kShowFiles},
    {'4', Action::kShowConnections},
    {KEY_RIGHT, Action::kSortByNext},
    {'>', Action::kSortByNext},
    {KEY_LEFT, Action::kSortByPrevious},
    {'<', Action::kSortByPrevious},
    {'r', Action::kReverse},
    {KEY_UP, Action::kUp},
    {'k', Action::kUp},
    {KEY_DOWN, Action::kDown},
    {'j', Action::kDown},
    {KEY_PPAGE, Action::kPageUp},
    {KEY_NPAGE, Action::kPageDown},
    {KEY_HOME, Action::kHome},
    {KEY_END, Action::kEnd},
    {KEY_RESIZE, Action::kRedraw},
};

enum ColourPair : short { kGreen = 1, kYellow, kRed, kCyan };

std::atomic<bool> asked_to_end = false;

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

bool start_colours() {
  if (!environment("NO_COLOR").empty() || !has_colors()) return false;
  if (start_color() == ERR || use_default_colors() == ERR) return false;
  constexpr short kDefault = -1;
  init_pair(kGreen, COLOR_GREEN, kDefault);
  init_pair(kYellow, COLOR_YELLOW, kDefault);
  init_pair(kRed, COLOR_RED, kDefault);
  init_pair(kCyan, COLOR_CYAN, kDefault);
  return true;
}

void set_style(Style style, bool colour) {
  const auto set = [&](attr_t attributes, short pair = 0) {
    attr_set(attributes, colour ? pair : short{0}, nullptr);
  };
  switch (style) {
    case Style::kPlain:
      return set(A_NORMAL);
    case Style::kStrong:
      return set(A_BOLD);
    case Style::kHeading:
      return set(A_REVERSE);
    case Style::kSelected:
      return set(A_BOLD, kCyan);
    case Style::kUsage:
      return set(A_NORMAL, kGreen);
    case Style::kSetPoint:
      return set(A_BOLD, kYellow);
    case Style::kAlarm:
      return set(A_BOLD, kRed);
  }
}

}  // namespace

void require_terminal() {
  if (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO)) return;
  throw std::runtime_error("top needs a terminal; in a script, use spillway status --json");
}

Terminal::Terminal() {
  (void)std::setlocale(LC_CTYPE, "");
  unicode_ = std::string_view(nl_langinfo(CODESET)) == "UTF-8";

  curses_ = newterm(nullptr, stdout, stdin);
  if (!curses_ || !tigetstr("cup")) {
    if (curses_) endwin();
    throw std::runtime_error(
        fmt::format("cannot draw on a terminal of type '{}'; set TERM to one such as xterm",
                    environment("TERM")));
  }
  asked_to_end = false;
  for (const int number : kEndingSignals) {
    (void)std::signal(number, [](int) { asked_to_end = true; });
  }
  cbreak();
  noecho();
  keypad(stdscr, true);
  curs_set(0);
  colour_ = start_colours();
}

Terminal::~Terminal() {
  endwin();
  delscreen(curses_);
  for (const int number : kEndingSignals) (void)std::signal(number, SIG_DFL);
}

Screen Terminal::size() const { return {getmaxx(stdscr), getmaxy(stdscr), unicode_}; }

void Terminal::show(const std::vector<Line>& lines) const {
  erase();
  for (int row = 0; const Line& line : lines) {
    move(row++, 0);
    for (const Span& span : line) {
      set_style(span.style, colour_);
      addstr(span.text.c_str());
    }
  }
  refresh();
}

std::optional<Action> Terminal::wait_for_action(std::chrono::milliseconds patience) {
  timeout(static_cast<int>(patience.count()));
  const int key = getch();
  // Only a controlling terminal signals its hang-up. Any other just stops being a terminal.
  if (asked_to_end || !isatty(STDIN_FILENO)) return Action::kQuit;
  for (const auto& [bound, action] : kBindings) {
    if (key == bound) return action;
  }
  return std::nullopt;
}

}  // namespace spillway::top
