#pragma once

#include "agent/analyzer/snapshot.h"

namespace spillway {

// The two must come from different calls, so that their errors are independent.
void merge(const Estimate& from, Estimate& into);

// Adds one program's figures to another's, summing the detail that has the same labels.
void merge(const ProgramSnapshot& from, ProgramSnapshot& into);

}  // namespace spillway
