#pragma once

#include <string>

#include "agent/analyzer/snapshot.h"

namespace spillway {

// The JSON summary file of docs/metrics.md.
std::string render_summary(const Snapshot& snapshot);

}  // namespace spillway
