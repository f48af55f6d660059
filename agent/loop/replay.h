#pragma once

#include <cstdint>
#include <string>

#include "agent/analyzer/snapshot.h"
#include "config/settings.h"

namespace spillway {

struct ReplayOptions {
  std::string capture;  // "-" is standard input
  double keep = 1;      // the share of each second's reads and writes that the policy may keep
  std::uint64_t seed = 1;
};

struct ReplayResult {
  Snapshot snapshot;
  std::string damage;  // where and why reading stopped early; empty for a whole capture
};

// Runs a capture through the LS Filter and the analyzer. Throws std::runtime_error if it is none.
ReplayResult replay(const ReplayOptions& options, const Settings& settings);

}  // namespace spillway
