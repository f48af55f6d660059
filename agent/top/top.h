#pragma once

#include "agent/client/connection.h"

namespace spillway {

// Shows a running agent full-screen until the user quits, and returns the exit status. Throws, with
// the terminal restored, if the agent cannot be reached or goes away.
int top_command(const ConnectOptions& options);

}  // namespace spillway
