#pragma once

namespace spillway {

// What happened between the end of one drain of the rings and the end of the next.
// Calls are plain calls: one that costs as much as ten reads counts as ten.
struct Interval {
  double seconds = 0;
  double cpu_seconds = 0;          // of the whole process
  double serving_cpu_seconds = 0;  // the part that went into kept calls
  double served_calls = 0;
  double admitted_calls = 0;  // kept, whether served yet or not
  double backlog_calls = 0;   // kept and still waiting: the paper's Q(t)
};

// Decides when to shed, and how much: the paper's equations 1 to 6, solved once a tick.
//
// By Little's Law, keeping mu_c calls a second takes a utilisation of mu_c / mu_max. With the
// agent's other costs F, and the queue of equations 1 and 2, equations 5 and 6 come to
//
//   mu_c(t+1) = mu_max * (set_point - F - (W(t) - W*) / horizon)
//   W(t)      = debt(t) + Q(t) / mu_max
//   debt(t)   = debt(t-1) + (U(t) - set_point) * T
//
// W is the work owed, in CPU seconds: what was spent beyond the set-point, plus what waits in the
// rings. mu_max and F are measured as the agent runs; F takes up any error in mu_max.
//
// Where the rings can hold a queue, the agent stops draining once a tick's CPU is spent
// (`cpu_allowance`) and W* keeps a short queue standing. A surprise then changes the queue's
// length, and not the CPU.
//
// It reads no clock and takes no lock.
class LoadManager {
 public:
  struct Options {
    double set_point_cores = 0;
    bool queues = false;
  };

  explicit LoadManager(const Options& options);

  double set_point() const { return set_point_; }
  void set_set_point(double cores) { set_point_ = cores; }
  void observe(const Interval& interval);

  // The time between two drains: 50 ms, or less if a tick's calls would not fit in the rings.
  double tick_seconds() const;

  // The CPU that the next drain may use, given the time and CPU gone since the last observation.
  double cpu_allowance(double elapsed_seconds, double cpu_seconds_used) const;

  // mu_c: what the agent can afford to keep.
  double target_calls_per_second() const;

  // What to hand to the policy so that mu_c is kept. The two differ where the plan misjudges
  // demand: more is kept than planned while processes come and go, and less while none wants it.
  double budget_calls_per_second() const { return target_calls_per_second() / yield_; }

  // What may be kept at once before any plan has caught up.
  double burst_calls() const;

  // The costs that shedding cannot remove exceed the set-point.
  bool saturated() const { return saturation_ > 0.8; }

 private:
  void update_yield(const Interval& interval);

  double set_point_;
  bool queues_;

  double seconds_per_call_ = 1e-6;  // 1 / mu_max
  double fixed_cores_ = 0;          // F
  double debt_seconds_ = 0;
  double backlog_calls_ = 0;
  double yield_;           // calls kept per call budgeted
  double saturation_ = 0;  // the share of recent ticks that were saturated
};

}  // namespace spillway
