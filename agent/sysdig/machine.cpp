#include "agent/sysdig/machine.h"

#include <fstream>
#include <limits>

namespace spillway {

std::optional<CpuTicks> read_cpu_ticks(const std::string& host_root) {
  std::ifstream file(host_root + "/proc/stat");
  std::string name;
  CpuTicks ticks;
  double hard_interrupts = 0;
  double soft_interrupts = 0;
  file >> name >> ticks.user >> ticks.nice >> ticks.system >> ticks.idle >> ticks.iowait >>
      hard_interrupts >> soft_interrupts >> ticks.stolen;
  if (!file || name != "cpu") return std::nullopt;
  ticks.system += hard_interrupts + soft_interrupts;
  return ticks;
}

std::optional<MemoryBytes> read_memory_bytes(const std::string& host_root) {
  std::ifstream file(host_root + "/proc/meminfo");
  std::string name;
  double kibibytes = 0;
  double total = 0;
  while (file >> name >> kibibytes) {
    if (name == "MemTotal:") total = kibibytes * 1024;
    if (name == "MemAvailable:") return MemoryBytes{total, kibibytes * 1024};
    file.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  return std::nullopt;
}

}  // namespace spillway
