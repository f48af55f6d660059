/* An example policy: shares go by priority times the square root of demand. A process that makes
 * 100 times as many calls keeps 10 times as many, which is between `fair` and uniform sampling.
 *
 *   cc -shared -fPIC -O2 square_root.c -o square_root.so -lm
 */
#include <math.h>
#include <spillway/policy_plugin.h>

static double weight_of(const struct spillway_demand* process) {
  return process->priority * sqrt(process->calls_per_second);
}

/* The level at which each process keeps min(demand, weight * level) and the budget is spent, or
 * infinity if every demand fits. Each pass serves those that fit, and shares out what is left. */
static double find_level(double budget, const struct spillway_demand* demands, size_t count) {
  for (double level = 0;;) {
    double left = budget;
    double open_weight = 0;
    for (size_t i = 0; i < count; ++i) {
      const double weight = weight_of(&demands[i]);
      if (demands[i].calls_per_second <= weight * level) {
        left -= demands[i].calls_per_second;
      } else {
        open_weight += weight;
      }
    }
    if (open_weight == 0) return INFINITY;
    if (left / open_weight <= level) return level;
    level = left / open_weight;
  }
}

static int make_plan(void* state, double budget, const struct spillway_demand* demands,
                     size_t count, struct spillway_plan* plan) {
  (void)state;
  const double level = find_level(budget, demands, count);
  for (size_t i = 0; i < count; ++i) {
    const double demand = demands[i].calls_per_second;
    plan->drop_probabilities[i] =
        demand > 0 ? fmax(0, 1 - weight_of(&demands[i]) * level / demand) : 0;
  }
  /* At priority 1, demand <= sqrt(demand) * level holds up to level squared. */
  plan->water_level = fmin(level * level, budget);
  return 0;
}

const struct spillway_policy* spillway_policy_entry(void) {
  static const struct spillway_policy policy = {.version = SPILLWAY_POLICY_VERSION,
                                                .plan = make_plan};
  return &policy;
}
