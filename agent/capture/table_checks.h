#pragma once

#include "agent/capture/fields.h"

namespace spillway {

// The tables that open a capture. Each check walks a block's body as libscap will, and throws
// CaptureDamage where libscap would leave the entry, the block or a buffer of its own.

// Version 9 of the process list, and version 2 of the others, put a length before each entry.
void check_processes(Fields list, int version);
void check_descriptors(Fields list, int version);
void check_interfaces(Fields list, int version);
void check_users(Fields list, int version);

}  // namespace spillway
