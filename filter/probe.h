#pragma once

#include <cstdint>

namespace spillway {

inline constexpr std::uint64_t kRingBytes = 16 << 20;

// Throws std::runtime_error, naming what is missing, unless a probe can work here.
void check_probe_requirements();

// By Falco's probe, which must be loaded. libpman allows one per process.
std::uint64_t events_lost_to_full_rings();

}  // namespace spillway
