#pragma once

#include <string>

#include "agent/analyzer/snapshot.h"

namespace spillway {

// The report that a person reads at exit: the busiest programs, what became of the calls, and what
// the agent cost. It is safe to print on a terminal.
std::string render_table(const Snapshot& snapshot);

}  // namespace spillway
