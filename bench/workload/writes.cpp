// Streams of writes: flat out, paced, delayed, in bursts, and from many workers.

#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>

#include <cmath>
#include <random>
#include <vector>

#include "bench/workload/commands.h"

namespace spillway::workload {
namespace {

// Writes to /dev/null, or over the start of --path so that the file stays small. Sizes are
// log-uniform, as real ones roughly are, which makes volume hard to estimate from a sample.
class Writer {
 public:
  Writer(const Options& options, const Descriptor& target, std::uint64_t seed)
      : target_(target),
        positional_(!options.path.empty()),
        random_(seed),
        log_size_(std::log(options.min_size), std::log(options.size)) {}

  void write(Meter& meter) {
    const auto size = static_cast<std::size_t>(std::lround(std::exp(log_size_(random_))));
    if (positional_) {
      meter.pwrite(target_, size);
    } else {
      meter.write(target_, size);
    }
  }

 private:
  Descriptor target_;
  bool positional_;
  std::minstd_rand random_;
  std::uniform_real_distribution<double> log_size_;
};

Descriptor open_target(const Options& options, Meter& meter) {
  return options.path.empty() ? meter.open("/dev/null", O_WRONLY)
                              : meter.open(options.path, O_WRONLY | O_CREAT);
}

// Workers start together, once all exist: busy ones would starve the parent that creates the rest.
Clock::time_point common_start(const Options& options) {
  return Clock::now() + from_seconds(500e-6 * static_cast<double>(options.workers));
}

Tally work(const Options& options, const Descriptor& target, std::size_t worker,
           Clock::time_point start) {
  Meter meter;
  Writer writer(options, target, options.seed + worker);
  if (options.rate > 0) {  // spread paced workers over one period
    start += from_seconds(static_cast<double>(worker) / static_cast<double>(options.workers) /
                          options.rate);
  }
  std::this_thread::sleep_until(start);
  for (Rounds rounds(options, start); rounds.next();) writer.write(meter);
  return meter.tally();
}

}  // namespace

void flood(const Options& options, Meter& meter) {
  const MeasuredPhase phase(options.name);
  Writer writer(options, open_target(options, meter), options.seed);
  for (Rounds rounds(options); rounds.next();) writer.write(meter);
}

void steady(const Options& options, Meter& meter) {
  Options paced = options;
  paced.min_size = options.size;
  if (paced.rate == 0) paced.rate = 100;
  flood(paced, meter);
}

void step(const Options& options, Meter& meter) {
  const MeasuredPhase phase(options.name);
  Writer writer(options, open_target(options, meter), options.seed);
  std::this_thread::sleep_for(from_seconds(options.idle));
  for (Rounds rounds(options); rounds.next();) writer.write(meter);
}

void burst(const Options& options, Meter& meter) {
  const MeasuredPhase phase(options.name);
  Writer writer(options, open_target(options, meter), options.seed);
  Rounds rounds(options);
  while (rounds.next()) {
    // Falco's time slices are aligned to the wall clock's seconds, so the bursts are too.
    const auto now = std::chrono::system_clock::now() - from_seconds(options.phase);
    const auto since_onset = now - std::chrono::floor<std::chrono::seconds>(now);
    if (since_onset >= from_seconds(options.duty)) {
      std::this_thread::sleep_for(std::chrono::seconds(1) - since_onset);
    }
    writer.write(meter);
  }
}

void threads(const Options& options, Meter& meter) {
  // With more arenas, glibc may read the CPU count from /sys, which the meter would not see.
  mallopt(M_ARENA_MAX, 1);
  const MeasuredPhase phase(options.name);
  const Descriptor target = open_target(options, meter);
  const auto start = common_start(options);
  std::vector<Tally> tallies(options.workers);
  {
    std::vector<std::jthread> workers;
    workers.reserve(options.workers);
    for (std::size_t i = 0; i < options.workers; ++i) {
      ++meter.tally().calls;
      workers.emplace_back([&, i] { tallies[i] = work(options, target, i, start); });
    }
  }
  for (const Tally& tally : tallies) meter.tally() += tally;
}

void processes(const Options& options, Meter& meter) {
  const std::size_t bytes = options.workers * sizeof(Tally);
  void* shared = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  checked(shared == MAP_FAILED ? -1 : 0, "mmap");
  auto* tallies = static_cast<Tally*>(shared);

  const MeasuredPhase phase(options.name);
  const Descriptor target = open_target(options, meter);
  const auto start = common_start(options);
  std::vector<pid_t> children;
  for (std::size_t i = 0; i < options.workers; ++i) {
    const pid_t child = meter.call("fork", SYS_fork);
    if (child == 0) {
      tallies[i] = work(options, target, i, start);
      _exit(0);
    }
    children.push_back(child);
  }
  for (std::size_t i = 0; i < options.workers; ++i) {
    reap(children[i]);
    meter.tally() += tallies[i];
  }
  munmap(shared, bytes);
}

}  // namespace spillway::workload
