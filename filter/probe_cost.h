#pragma once

namespace spillway {

// The time that tracing adds to one call, inside the application.
struct ProbeCost {
  double kept_call_seconds = 0;  // for a call that reaches Falco's probe
  double shed_call_seconds = 0;  // for one that is dropped before it
};

// Times the agent's own reads through a gate of their own, which takes a few milliseconds.
// Falco's probe must be loaded and no gate attached. The rings are left empty.
ProbeCost measure_probe_cost(bool gate_sheds);

}  // namespace spillway
