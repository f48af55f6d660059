#pragma once

// libscap's internal header, which has the engine's vtable and the syscall tables, does not
// include what it needs.
#include <libscap/scap.h>

#include <libscap/scap-int.h>
