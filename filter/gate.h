#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "filter/audit_ring.h"
#include "filter/bpf/gate.h"
#include "filter/ledger.h"
#include "filter/scope.h"

struct gate_bpf;

namespace spillway {

// Allowances are per window.
inline constexpr double kGateWindowSeconds = (1U << GATE_WINDOW_SHIFT) * 1e-9;

// The gate's copy of one process's plan.
struct ProcessPlan {
  double drop_probability = 0;
  double allowance_calls = 0;  // per window. If nothing is dropped, the water level applies
  double weight = 1;           // its multiple of the water level, which its children inherit
};

// The agent's end of filter/bpf/gate.bpf.c. Falco's probe must be loaded first and outlive it.
// No link is pinned, so the kernel detaches everything when the process ends, however it ends.
class Gate {
 public:
  // Unless it `sheds`, the gate only checks scope. Throws std::runtime_error.
  Gate(const Scope& scope, bool sheds, const std::optional<Protection>& protection = std::nullopt);
  ~Gate();

  // Starts tracing, and returns the threads that are in scope at that moment.
  std::vector<pid_t> attach();
  void detach();

  // A descriptor, the caller's to close, that reads a gate_task for each thread in scope. Reading
  // one also adds its CPU time to the ledger.
  int open_census() const;

  // Whether `pid` is a process in scope that the gate has seen.
  bool covers(pid_t pid) const;

  void set_water_level(double calls_per_window, double burst_calls);
  void set_plan(pid_t pid, const ProcessPlan& plan);
  void clear_plan(pid_t pid);

  // Running counts, in plain calls. Only differences of `offered` mean anything.
  std::uint64_t offered(pid_t pid) const;
  std::uint64_t offered_in_last_window(pid_t pid) const;
  std::uint64_t admitted() const;

  // How often the kernel skipped one of the gate's programs, because the same one had been
  // preempted on that CPU, or had no memory for it. Each is a call, fork or exit that was not seen.
  std::uint64_t skipped_runs() const;

  // An event's timestamp is this plus CLOCK_BOOTTIME.
  std::uint64_t boot_time_ns() const;
  std::uint64_t now_ns() const;

  Ledger& ledger() { return *ledger_; }
  AuditRing& audit_ring() { return *audit_ring_; }  // only with a Protection

 private:
  struct Destroy {
    void operator()(gate_bpf* skeleton) const;
  };

  gate_account& account(pid_t pid) const;
  std::vector<pid_t> seed();

  std::unique_ptr<gate_bpf, Destroy> skeleton_;
  std::shared_ptr<gate_account> accounts_;
  std::unique_ptr<Ledger> ledger_;
  std::unique_ptr<AuditRing> audit_ring_;
};

}  // namespace spillway
