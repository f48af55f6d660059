#pragma once

#include <cstdint>

namespace spillway {

inline constexpr std::uint64_t kRingBytes = 16 << 20;

// By Falco's probe, which must be loaded. libpman allows one per process.
std::uint64_t events_lost_to_full_rings();

// Falco counts the events that it loses, and not whose they were. A call is two of them.
constexpr std::uint64_t calls_in(std::uint64_t lost_events) { return (lost_events + 1) / 2; }

}  // namespace spillway
