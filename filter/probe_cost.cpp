#include "filter/probe_cost.h"

#include <fcntl.h>
#include <libpman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "filter/gate.h"

namespace spillway {
namespace {

constexpr int kCallsPerBatch = 100;
constexpr std::size_t kBatches = 21;

// The median batch, which an interruption does not move.
double seconds_per_read(int fd) {
  std::array<double, kBatches> batches{};
  for (double& seconds : batches) {
    const auto began = std::chrono::steady_clock::now();
    char byte = 0;
    for (int i = 0; i < kCallsPerBatch; ++i) (void)!read(fd, &byte, 1);
    seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
  }
  std::ranges::sort(batches);
  return batches[kBatches / 2] / kCallsPerBatch;
}

void empty_the_rings() {
  void* event = nullptr;
  std::int16_t ring = 0;
  do {
    pman_consume_first_event(&event, &ring);
  } while (event);
}

}  // namespace

ProbeCost measure_probe_cost(bool gate_sheds) {
  Gate gate(Scope::agent_itself(), gate_sheds);
  gate.set_water_level(GATE_KEEP_ALL, GATE_KEEP_ALL);
  const int fd = open("/dev/zero", O_RDONLY | O_CLOEXEC);
  const double untraced = seconds_per_read(fd);
  gate.attach();
  const double kept = seconds_per_read(fd);

  // Whichever of the two sheds in this mode now drops everything.
  gate.set_plan(getpid(), {.drop_probability = 1});
  pman_set_sampling_ratio(GATE_KEEP_ALL);
  pman_set_dropping_mode(true);
  const double shed = seconds_per_read(fd);
  gate.detach();
  pman_set_dropping_mode(false);
  pman_set_sampling_ratio(1);

  close(fd);
  empty_the_rings();
  return {std::max(kept - untraced, 0.0), std::max(shed - untraced, 0.0)};
}

}  // namespace spillway
