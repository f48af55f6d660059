#pragma once

#include "filter/ledger.h"
#include "filter/records.h"

class sinsp;

namespace spillway {

// Puts the thread that the gate announces into libsinsp's table, with its main thread and its
// parent. This takes the place of the clone and exec events that were shed, and of /proc.
void enter_announced_thread(sinsp& inspector, const ThreadRecord& record, const SlotLabel& label);

}  // namespace spillway
