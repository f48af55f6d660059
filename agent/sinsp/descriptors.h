#pragma once

#include "filter/records.h"

class sinsp_threadinfo;

namespace spillway {

// Makes libsinsp's table agree with the gate about the descriptors that a kept call used. Any
// open, dup or close before it may have been shed. Call before the call's exit event is parsed.
// False if the table had no room.
bool repair_descriptors(sinsp_threadinfo& thread, const CallRecord& call);

}  // namespace spillway
