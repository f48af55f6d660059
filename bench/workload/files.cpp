// Workloads over several files, for the accuracy of per-file detail.

#include <fcntl.h>
#include <fmt/core.h>

#include <cmath>
#include <random>
#include <vector>

#include "bench/workload/commands.h"

namespace spillway::workload {
namespace {

// Sparse files: creating them moves no bytes.
std::vector<std::string> create_files(const Options& options, std::size_t count) {
  std::vector<std::string> paths;
  for (std::size_t i = 0; i < count; ++i) {
    paths.push_back(fmt::format("{}/{}-{:02}", options.directory, options.name, i));
    const int fd = creat(paths.back().c_str(), 0600);
    checked(fd, paths.back().c_str());
    checked(ftruncate(fd, static_cast<off_t>(options.size)), "ftruncate");
    close(fd);
  }
  return paths;
}

std::vector<Descriptor> open_all(Meter& meter, const std::vector<std::string>& paths, int flags) {
  std::vector<Descriptor> descriptors;
  descriptors.reserve(paths.size());
  for (const std::string& path : paths) descriptors.push_back(meter.open(path, flags));
  return descriptors;
}

}  // namespace

void files(const Options& options, Meter& meter) {
  // Each file is read 0.7 times as often as the one before: the first, 877 times as often as the
  // last.
  constexpr std::size_t kFiles = 20;
  std::array<double, kFiles> weights{};
  for (std::size_t i = 0; i < kFiles; ++i) weights[i] = std::pow(0.7, i);
  std::discrete_distribution<std::size_t> choose(weights.begin(), weights.end());
  std::uniform_int_distribution<std::size_t> size(options.min_size, options.size);
  std::mt19937_64 random(options.seed);
  const std::vector<std::string> paths = create_files(options, kFiles);

  const MeasuredPhase phase(options.name);
  std::vector<Descriptor> kept_open;
  if (!options.reopen) kept_open = open_all(meter, paths, O_RDONLY);
  for (Rounds rounds(options); rounds.next();) {
    const std::size_t i = choose(random);
    const Descriptor file = options.reopen ? meter.open(paths[i], O_RDONLY) : kept_open[i];
    meter.pread(file, size(random));
    if (options.reopen) meter.close(file);
  }
}

// The paper says only that it reads and writes several files in a regular manner, with the
// writes buffered by the operating system.
void simplefile(const Options& options, Meter& meter) {
  const std::vector<std::string> paths = create_files(options, 8);
  const MeasuredPhase phase(options.name);
  const std::vector<Descriptor> descriptors = open_all(meter, paths, O_RDWR);
  std::size_t turn = 0;
  for (Rounds rounds(options); rounds.next(); ++turn) {
    const Descriptor& file = descriptors[turn % descriptors.size()];
    meter.pwrite(file, options.size);
    meter.pread(file, options.size);
  }
}

}  // namespace spillway::workload
