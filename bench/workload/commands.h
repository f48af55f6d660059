#pragma once

#include <sys/prctl.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <thread>

#include "bench/workload/meter.h"

namespace spillway::workload {

// The usage text in main.cpp describes each.
struct Options {
  std::string name = "measured";
  std::string truth;
  std::string directory = ".";
  std::string path;
  double seconds = 10;
  std::uint64_t count = std::numeric_limits<std::uint64_t>::max();
  double rate = 0;
  std::size_t min_size = 1;
  std::size_t size = 4096;
  std::size_t workers = 4;
  std::uint64_t seed = 1;
  double idle = 3;
  double phase = 0.6;
  double duty = 0.1;
  bool reopen = false;
  bool wait = false;
};

inline Clock::duration from_seconds(double seconds) {
  return std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
}

// Bounds a loop by --seconds and --count, and paces it by --rate. Rounds are due at fixed times,
// so a late one does not lower the rate.
class Rounds {
 public:
  explicit Rounds(const Options& options, Clock::time_point start = Clock::now())
      : start_(start),
        end_(start + from_seconds(options.seconds)),
        count_(options.count),
        rate_(options.rate) {}

  bool next() {
    if (done_ == count_) return false;
    if (rate_ > 0) {
      const auto due = start_ + from_seconds(static_cast<double>(done_) / rate_);
      std::this_thread::sleep_until(std::min(due, end_));
    }
    ++done_;
    return Clock::now() < end_;
  }

 private:
  Clock::time_point start_;
  Clock::time_point end_;
  std::uint64_t count_;
  double rate_;
  std::uint64_t done_ = 0;
};

// The agent keys totals by program name, so what happens under the measured name is exactly what
// the meter saw: the loader's reads and the report's writes fall under another.
class MeasuredPhase {
 public:
  explicit MeasuredPhase(const std::string& name) {
    checked(prctl(PR_SET_NAME, name.c_str()), "prctl");
  }
  ~MeasuredPhase() { prctl(PR_SET_NAME, "workload"); }
  MeasuredPhase(const MeasuredPhase&) = delete;
  MeasuredPhase& operator=(const MeasuredPhase&) = delete;
};

// Each command enters the measured phase itself, once its preparation is done.
void flood(const Options& options, Meter& meter);
void steady(const Options& options, Meter& meter);
void step(const Options& options, Meter& meter);
void burst(const Options& options, Meter& meter);
void threads(const Options& options, Meter& meter);
void processes(const Options& options, Meter& meter);
void open_storm(const Options& options, Meter& meter);
void connect_storm(const Options& options, Meter& meter);
void exec_storm(const Options& options, Meter& meter);
void files(const Options& options, Meter& meter);
void simplefile(const Options& options, Meter& meter);
void tight(const Options& options, Meter& meter);
void family(const Options& options, Meter& meter);

// Waits for a child, and throws unless it succeeded.
void reap(pid_t child);

}  // namespace spillway::workload
