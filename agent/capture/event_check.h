#pragma once

#include "agent/capture/fields.h"

namespace spillway {

// Throws CaptureDamage unless the event lies within `body`, each parameter within the event, and
// each address within its parameter. Version 1 does not say how many parameters there are.
void check_event(Fields body, int version);

}  // namespace spillway
