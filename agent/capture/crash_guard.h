#pragma once

#include <chrono>
#include <csignal>
#include <utility>
#include <vector>

#include "agent/capture/reader.h"

namespace spillway {

// Blocks that are well formed can still describe something impossible, and libsinsp believes them.
// While a guard lives, a crash, or `patience` of CPU time spent on one block, ends the process with
// status 1 and a line that gives the position. There can be one guard at a time.
class CrashGuard {
 public:
  CrashGuard(const CapturePosition& position, std::chrono::milliseconds patience);
  ~CrashGuard();
  CrashGuard(const CrashGuard&) = delete;
  CrashGuard& operator=(const CrashGuard&) = delete;

 private:
  std::vector<char> stack_;  // the thread's own may have overflowed
  stack_t earlier_stack_{};
  std::vector<std::pair<int, struct sigaction>> earlier_actions_;
};

}  // namespace spillway
