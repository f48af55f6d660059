#pragma once

#include <cstdint>
#include <memory>

#include "agent/analyzer/program.h"
#include "filter/ls_filter.h"

namespace spillway {

// What Spillway adds to a process in libsinsp's thread table. Its threads share it.
struct Process {
  std::int64_t pid = 0;
  std::shared_ptr<Program> program;
  double priority = 1;
  FilteredProcess share;

  bool active = false;  // someone is planning for it, and need not be told of its calls
  bool ended = false;
};

}  // namespace spillway
