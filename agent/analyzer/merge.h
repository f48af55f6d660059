#pragma once

#include "agent/analyzer/snapshot.h"

namespace spillway {

// Adds one program's figures to another's, summing the detail that has the same labels.
void merge(const ProgramSnapshot& from, ProgramSnapshot& into);

}  // namespace spillway
