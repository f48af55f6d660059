// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Keep or shed. A call's probability never depends on its result, and is never zero, so weighting
// the kept calls by its inverse gives unbiased estimates.
#pragma once

#include "filter/bpf/ledger.h"

// A shed call touches its process's account only once in this many.
enum { REPORT_EVERY = 32 };

struct gate_plan plan;

// All that has been written for the agent to read, in plain calls.
__u64 admitted_cost;

// A thousand processes that wake at once would each spend a whole allowance. Past the plan's
// burst, every further eighth of it halves all allowances, until the next plan or window.
struct {
  __u32 window;
  __u32 cost;
  __u32 halvings;
} brake;

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __uint(max_entries, GATE_ACCOUNTS);
  __type(key, __u32);
  __type(value, struct gate_account);
} accounts SEC(".maps");

static __always_inline struct gate_account* account_of(__u32 pid) {
  const __u32 index = pid & (GATE_ACCOUNTS - 1);
  return bpf_map_lookup_elem(&accounts, &index);
}

static __always_inline void charge(__u32 cost, __u64 now_ns) {
  const __u32 window = now_ns >> GATE_WINDOW_SHIFT;
  if (brake.window != window) {
    brake.cost = 0;
    brake.halvings = 0;
    brake.window = window;
  }
  ADD(admitted_cost, cost);
  ADD(brake.cost, cost);
  if (brake.cost > plan.burst) {
    brake.halvings = at_most(1 + (brake.cost - plan.burst) / (plan.burst / 8 + 1), 24);
  }
}

// The plan's probability, lowered to allowance / offered once the process has offered more in
// this window than the plan expected. A sudden flood of n calls then costs about
// allowance * (1 + ln(n / allowance)).
static __always_inline __u32 keep_probability(const struct thread* thread,
                                              const struct gate_account* account, __u32 pid,
                                              __u32 window) {
  const bool planned = account->pid == pid;
  const __u64 keep = planned ? account->keep : GATE_KEEP_ALL;
  __u64 allowance = planned ? (__u64)account->allowance * GATE_KEEP_ALL : 0;
  if (!allowance) {
    const __u64 one = (__u64)GATE_WEIGHT_ONE * GATE_WEIGHT_ONE;
    allowance = (__u64)plan.water_level * (planned ? account->weight : thread->weight);
    if (allowance > one * GATE_KEEP_ALL) allowance = one * GATE_KEEP_ALL;
    allowance *= GATE_KEEP_ALL / one;
  }
  if (brake.window == window) allowance >>= brake.halvings;

  __u64 offered = thread->unreported_cost;
  if (account->window == window) offered += account->window_offered;
  if (!thread->announced_ns) offered += GATE_ANNOUNCE_COST;
  if (offered <= GATE_SURE_CALLS && offered * GATE_KEEP_ALL * GATE_SURE_SHARE <= allowance) {
    return GATE_KEEP_ALL;
  }
  return keep * offered <= allowance ? keep : allowance / offered + 1;
}

static __always_inline bool decide_to_keep(struct thread* thread, __u32 pid, __u64 now_ns) {
  struct gate_account* account = account_of(pid);
  if (!account) return false;
  const __u32 window = now_ns >> GATE_WINDOW_SHIFT;
  thread->unreported_cost += thread->syscall.cost;
  thread->keep = keep_probability(thread, account, pid, window);

  // A linear congruential step, then a mix that breaks up its lattice.
  thread->random = thread->random * 747796405U + 2891336453U;
  const __u32 draw = (thread->random ^ thread->random >> 15) * 2246822519U;
  const bool keep = draw >> 2 < thread->keep;

  if (keep || thread->unreported_cost >= REPORT_EVERY) {
    if (account->window != window) {
      account->window_offered = 0;
      account->window = window;
    }
    ADD(account->window_offered, thread->unreported_cost);
    ADD(account->offered, thread->unreported_cost);
    thread->unreported_cost = 0;
  }
  return keep;
}
