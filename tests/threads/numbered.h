#pragma once

#include "agent/analyzer/snapshot.h"

namespace spillway {

// A snapshot that holds its number in several places, so that a reader can tell a torn one.
inline Snapshot numbered_snapshot(unsigned number) {
  Snapshot snapshot;
  snapshot.agent.set_point_cores = 1;
  snapshot.agent.wall_seconds = number;
  snapshot.agent.host_cpus = number;
  ProgramSnapshot& program = snapshot.programs.emplace_back();
  program.program = "job-" + std::to_string(number);
  program.totals.calls.kept = number;
  return snapshot;
}

}  // namespace spillway
