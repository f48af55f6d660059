// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Counting the protected calls that get no record. The counts take no room in the ring, so they
// cannot be lost with it.
#pragma once

#include "filter/bpf/audit_allowance.h"

// In a second, for one sponsor. Or short-lived flooders would flood the trail with their gaps.
enum { MOST_NAMED_GAPS = 256 };

struct gap_table {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, 1024);
  __type(key, struct audit_gap_key);
  __type(value, struct audit_gap);
};
struct gap_table audit_gaps_0 SEC(".maps");
struct gap_table audit_gaps_1 SEC(".maps");

// The agent swaps the two. That waits for running programs, so the old one's counts are final.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
  __uint(max_entries, 1);
  __type(key, __u32);
  __array(values, struct gap_table);
} audit_gaps SEC(".maps") = {.values = {&audit_gaps_0}};

// Running counts of the calls that found the table full.
__u64 audit_nameless[AUDIT_CAUSES];

static __always_inline bool extend_gap(void* table, const struct audit_gap_key* key, __u64 now_ns) {
  struct audit_gap* gap = bpf_map_lookup_elem(table, key);
  if (!gap) return false;
  __sync_fetch_and_add(&gap->count, 1);
  gap->last_ns = now_ns;
  return true;
}

// Fills in all of the draft's gap but its process.
static __noinline void begin_gap(struct draft* draft, const struct thread* thread) {
  draft->gap.count = 0;
  draft->gap.first_ns = draft->record.time_ns;
  spell_cgroup(&draft->walk, thread->cgroup_nodes[0], draft->gap.cgroups[0]);
  spell_cgroup(&draft->walk, thread->cgroup_nodes[1], draft->gap.cgroups[1]);
}

static __always_inline bool add_to_gap(struct draft* draft, const struct thread* thread,
                                       const struct audit_account* account,
                                       struct audit_account* sponsor, enum audit_cause cause) {
  struct task_struct* task = bpf_get_current_task_btf();
  const __u64 now_ns = draft->record.time_ns;
  const __u32 current = 0;
  void* table = bpf_map_lookup_elem(&audit_gaps, &current);
  if (!table) return false;
  struct audit_gap_key key = {.account = account_id(task), .cause = cause};
  if (extend_gap(table, &key, now_ns)) return true;

  if (sponsor == account || count_up_to(&sponsor->named_gaps, MOST_NAMED_GAPS, now_ns)) {
    describe_process(&draft->gap.process, task);
  } else {
    key = (struct audit_gap_key){.account = account->sponsor, .descendants = true, .cause = cause};
    if (extend_gap(table, &key, now_ns)) return true;
    draft->gap.process = sponsor->process;
  }
  begin_gap(draft, thread);
  bpf_map_update_elem(table, &key, &draft->gap, BPF_NOEXIST);
  return extend_gap(table, &key, now_ns);
}

static __always_inline void add_nameless(enum audit_cause cause) {
  __sync_fetch_and_add(&audit_nameless[at_most(cause, AUDIT_CAUSES - 1)], 1);
}
