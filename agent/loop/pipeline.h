#pragma once

#include <chrono>
#include <utility>

#include "agent/analyzer/analyzer.h"
#include "agent/loop/ledger_reader.h"
#include "agent/loop/planner.h"
#include "agent/sinsp/inspector.h"
#include "filter/gate.h"
#include "loadmanager/load_manager.h"

namespace spillway {

using Clock = std::chrono::steady_clock;

inline double to_seconds(Clock::duration duration) {
  return std::chrono::duration<double>(duration).count();
}

// The path of a call from the gate to the analyzer. There is one for each place to shed.
class Pipeline {
 public:
  struct Parts {
    Inspector& inspector;
    Gate& gate;
    Analyzer& analyzer;
    Planner& planner;
    LedgerReader& ledger;
  };

  virtual ~Pipeline() = default;

  // Attaches the gate.
  virtual void start(const LoadManager& load) = 0;

  // Reads the rings and fills in the calls of `interval`. It stops once `cpu_seconds` are spent,
  // if the rest can wait.
  virtual void drain(double cpu_seconds, Interval& interval) = 0;

  // Plans for the next tick, and puts the plan in force.
  virtual void enforce(const LoadManager& load, const Interval& interval) = 0;

  // Asks for the analyzer to be settled with every call up to now. That happens in a later drain,
  // which has been when `take_settled` returns true.
  virtual void request_settling() = 0;
  virtual bool take_settled() = 0;

  // Forgets the threads whose exit was missed.
  virtual void tidy() = 0;

  // Detaches the gate, and settles the analyzer with everything.
  virtual void finish() = 0;
};

}  // namespace spillway
