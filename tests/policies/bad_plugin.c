/* A plugin with the one fault that its build names. Its first plan is sound: it sheds everything.
 */
#include <math.h>
#include <spillway/policy_plugin.h>
#include <stdlib.h>
#include <string.h>

#ifndef FAULT
#define FAULT "none"
#endif

static int has(const char* fault) { return strcmp(FAULT, fault) == 0; }

static int create(void** state) {
  if (has("create")) return 3;
  *state = calloc(1, sizeof(int));
  return *state == NULL;
}

static int make_plan(void* state, double budget, const struct spillway_demand* demands,
                     size_t count, struct spillway_plan* plan) {
  (void)demands;
  const int first = (*(int*)state)++ == 0;
  plan->water_level = !first && has("level") ? INFINITY : budget;
  if (!first && has("unset")) return 0;
  double drop = 1;
  if (!first && has("nan")) drop = NAN;
  if (!first && has("above")) drop = 1.5;
  if (!first && has("below")) drop = -0.5;
  if (!first && has("overspend")) drop = 0;
  for (size_t i = 0; i < count; ++i) plan->drop_probabilities[i] = drop;
  return !first && has("error") ? 7 : 0;
}

const struct spillway_policy* spillway_policy_entry(void) {
  static struct spillway_policy policy = {SPILLWAY_POLICY_VERSION, create, make_plan, free};
  if (has("version")) policy.version = SPILLWAY_POLICY_VERSION + 1;
  return has("null") ? NULL : &policy;
}
