#pragma once

namespace spillway {

// Asks for the main thread to run on time, also beside a thousand busy threads. Only a thread
// whose work is short and `bounded` takes the lowest real-time priority; any other, or one that is
// refused it, takes the least niceness. False if neither is permitted.
// A real-time thread that does not sleep for a quarter of a second becomes an ordinary one again.
bool run_promptly(bool bounded);

}  // namespace spillway
