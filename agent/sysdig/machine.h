#pragma once

#include <optional>
#include <string>

namespace spillway {

// Clock ticks of all CPUs since boot.
struct CpuTicks {
  double user = 0;
  double nice = 0;
  double system = 0;  // interrupts included
  double idle = 0;
  double iowait = 0;
  double stolen = 0;

  double total() const { return user + nice + system + idle + iowait + stolen; }
};

struct MemoryBytes {
  double total = 0;
  double available = 0;
};

// Of the whole machine, whatever the agent's scope. Empty if the file cannot be read.
std::optional<CpuTicks> read_cpu_ticks(const std::string& host_root);
std::optional<MemoryBytes> read_memory_bytes(const std::string& host_root);

}  // namespace spillway
