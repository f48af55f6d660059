/* The interface between Spillway and a shedding policy in a shared library. C99 or C++.
 * Rates are in plain calls a second: a call that costs as much as ten reads counts as ten. */
#ifndef SPILLWAY_POLICY_PLUGIN_H_
#define SPILLWAY_POLICY_PLUGIN_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Changes with any change to the structures below. The agent loads only its own version. */
#define SPILLWAY_POLICY_VERSION 1

/* One process that is making calls. */
struct spillway_demand {
  int64_t pid;
  double calls_per_second; /* finite, and at least zero */
  double priority;         /* above zero; 1 unless a rule matches */
  uint64_t container;      /* equal for the processes of one container; 0 on the host */
  uint64_t program;        /* equal for the processes of one program in one container */
};

/* The plugin sets every number. The memory is the agent's, and is valid only during the call. */
struct spillway_plan {
  /* One for each demand, from 0 to 1. The sum of (1 - probability) * calls_per_second must not
   * exceed the budget. */
  double* drop_probabilities;
  /* What a process of priority 1 may keep if it is too young to have a plan, or if its
   * probability is 0 and it speeds up. Finite, and at least zero. */
  double water_level;
};

/* Calls on one state never overlap. None may block or throw. */
struct spillway_policy {
  uint32_t version; /* SPILLWAY_POLICY_VERSION; the first member in every version */

  /* May be NULL. Stores what the other two get as `state`, and returns 0 on success. */
  int (*create)(void** state);

  /* Called at every tick of the controller, also when `count` is 0. Returns 0 on success. */
  int (*plan)(void* state, double budget_calls_per_second, const struct spillway_demand* demands,
              size_t count, struct spillway_plan* plan);

  /* May be NULL. */
  void (*destroy)(void* state);
};

/* The one symbol that a plugin defines. What it returns must last until it is unloaded. */
__attribute__((visibility("default"))) const struct spillway_policy* spillway_policy_entry(void);

#ifdef __cplusplus
}
#endif

#endif /* SPILLWAY_POLICY_PLUGIN_H_ */
