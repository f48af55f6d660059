#pragma once

#include "agent/analyzer/snapshot.h"
#include "config/settings.h"

namespace spillway {

// Takes out what a dragent.yaml asks not to report: containers with their programs, detail, and
// ports. The host's totals stay, and so do those of a program whose ports are hidden.
void filter_report(const SysdigSettings& settings, Snapshot& snapshot);

}  // namespace spillway
