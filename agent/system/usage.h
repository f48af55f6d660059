#pragma once

#include <cstdint>

namespace spillway {

// User and system time of all this process's threads, without its children.
double process_cpu_seconds();

// The same for the calling thread alone.
double thread_cpu_seconds();

// 0 where /proc is not mounted.
std::uint64_t resident_memory_bytes();

}  // namespace spillway
