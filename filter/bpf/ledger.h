// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// The kernel's half of the ledger: finding a thread's slot and adding a call to it.
#pragma once

#include "filter/bpf/scope.h"

const volatile __u32 shards_per_slot = 1;  // a power of two
const volatile __u64 duration_bounds_ns[GATE_DURATION_BUCKETS - 1];

// The agent raises a slot's generation to take it back. Never 0.
__u32 slot_generations[GATE_SLOTS];
// Set here and cleared by the agent, so that it reads only the slots that changed.
__u8 slot_changed[GATE_SLOTS];

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __type(key, __u32);
  __type(value, struct gate_shard);
} shards SEC(".maps");

// Labels are not sent through a ring, where they could be lost.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, GATE_SLOTS);
  __type(key, __u32);
  __type(value, struct gate_slot_label);
} labels SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, GATE_SLOTS);
  __type(key, struct gate_slot_key);
  __type(value, __u64);  // generation << 32 | slot
} slots SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_QUEUE);
  __uint(max_entries, GATE_SLOTS);
  __type(value, __u32);
} free_slots SEC(".maps");

// Programs can preempt each other, though never themselves, so each has scratch space of its own.
enum stage { STAGE_ENTER, STAGE_EXIT, STAGE_THREAD_EXIT, STAGE_CENSUS, STAGES };

struct scratch {
  struct walk walk;
  union {
    struct thread entry;
    struct {
      struct gate_thread_record thread;
      char thread_text[3 * GATE_TEXT_BYTES];
    };
    struct {
      struct gate_call_record call;
      char call_text[2 * GATE_TEXT_BYTES];
    };
  };
};

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, STAGES);
  __type(key, __u32);
  __type(value, struct scratch);
} scratches SEC(".maps");

static __always_inline struct scratch* scratch_for(__u32 stage) {
  return bpf_map_lookup_elem(&scratches, &stage);
}

static __always_inline __u64 ticket_for(__u32 slot) {
  return (__u64)slot_generations[at_most(slot, GATE_SLOTS - 1)] << 32 | slot;
}

static __always_inline __u64 open_slot(const struct thread* thread, const struct gate_slot_key* key,
                                       enum stage stage) {
  __u32 slot = 0;
  struct scratch* scratch = scratch_for(stage);
  if (!scratch || bpf_map_pop_elem(&free_slots, &slot)) return ticket_for(GATE_OVERFLOW_SLOT);
  struct gate_slot_label* label = bpf_map_lookup_elem(&labels, &slot);
  if (!label) return ticket_for(GATE_OVERFLOW_SLOT);
  label->key = *key;
  spell_cgroup(&scratch->walk, thread->cgroup_nodes[0], label->cgroups[0]);
  spell_cgroup(&scratch->walk, thread->cgroup_nodes[1], label->cgroups[1]);

  const __u64 ticket = ticket_for(slot);
  if (bpf_map_update_elem(&slots, key, &ticket, BPF_NOEXIST) == 0) {
    slot_changed[at_most(slot, GATE_SLOTS - 1)] = 1;
    return ticket;
  }
  bpf_map_push_elem(&free_slots, &slot, 0);  // another CPU was first
  const __u64* winner = bpf_map_lookup_elem(&slots, key);
  return winner ? *winner : ticket_for(GATE_OVERFLOW_SLOT);
}

// The thread's cgroups must be current: their nodes are followed.
static __noinline void assign_slot(struct thread* thread, enum stage stage) {
  struct gate_slot_key key = {.cgroup_ids = {thread->cgroup_ids[0], thread->cgroup_ids[1]}};
  __builtin_memcpy(key.program, thread->program, sizeof(key.program));
  const __u64* found = bpf_map_lookup_elem(&slots, &key);
  const __u64 ticket = found ? *found : open_slot(thread, &key, stage);
  thread->slot = (__u32)ticket;
  thread->generation = ticket >> 32;
  thread->announced_ns = 0;
}

static __always_inline bool has_slot(const struct thread* thread) {
  return thread->generation == slot_generations[thread->slot & (GATE_SLOTS - 1)];
}

// Makes an exec, a rename or a move to another cgroup take effect.
static __always_inline void revalidate_slot(struct thread* thread, const struct task_struct* task,
                                            enum stage stage) {
  const __u64* program = (const __u64*)task->group_leader->comm;
  const __u64 head = program[0];
  const __u64 tail = program[1];
  if (thread->program[0] == head && thread->program[1] == tail && has_slot(thread)) return;
  thread->program[0] = head;
  thread->program[1] = tail;
  assign_slot(thread, stage);
}

static __always_inline struct gate_shard* shard_of(const struct thread* thread) {
  const __u32 index =
      thread->slot * shards_per_slot + (bpf_get_smp_processor_id() & (shards_per_slot - 1));
  return bpf_map_lookup_elem(&shards, &index);
}

// Call after adding. The atomic add orders the two, so the agent cannot miss a change.
static __always_inline void mark_changed(const struct thread* thread) {
  __u8* changed = &slot_changed[thread->slot & (GATE_SLOTS - 1)];
  if (!*changed) *changed = 1;
}

#define ADD(counter, amount) __sync_fetch_and_add(&(counter), amount)

static __always_inline void add_operation(struct gate_shard* shard, __u32 kind, __u32 direction,
                                          long result, __u64 nanoseconds) {
  struct gate_channel* channel = &shard->channels[(kind * 2 + direction) & (GATE_CHANNELS - 1)];
  __u64 bucket = 0;
  if (nanoseconds > duration_bounds_ns[0]) {
    // Without branches, so that the verifier sees one path.
    for (int i = 0; i < GATE_DURATION_BUCKETS - 1; ++i) {
      __u64 margin = duration_bounds_ns[i] - nanoseconds;
      barrier_var(margin);
      bucket += margin >> 63;
    }
  }
  ADD(channel->durations[at_most(bucket, GATE_DURATION_BUCKETS - 1)], 1);
  ADD(channel->nanoseconds, nanoseconds);
  if (result >= 0) {
    ADD(channel->bytes, result);
  } else {
    ADD(channel->errors, 1);
  }
}

static __always_inline void add_call(const struct thread* thread, long result, __u64 nanoseconds) {
  struct gate_shard* shard = shard_of(thread);
  if (!shard) return;
  const __u8 shape = is_retry(result) ? GATE_LIFECYCLE : thread->syscall.shape;
  if (shape <= GATE_TRANSFER) {
    add_operation(shard, thread->files[0].kind, shape == GATE_WRITE, result, nanoseconds);
    if (shape == GATE_TRANSFER) add_operation(shard, thread->files[1].kind, 1, result, nanoseconds);
  } else if (shape == GATE_SYNC) {
    ADD(shard->syncs, 1);
    ADD(shard->sync_nanoseconds, nanoseconds);
  }
  if (shape == GATE_OPEN) {
    ADD(shard->opens, 1);
    if (result < 0) ADD(shard->open_errors, 1);
  } else if (shape == GATE_ACCEPT && result >= 0) {
    ADD(shard->accepted_connections, 1);
  } else if (thread->syscall.shape == GATE_CONNECT && (result == 0 || result == -EINPROGRESS)) {
    ADD(shard->initiated_connections, 1);
  }
  ADD(shard->calls[at_most(thread->outcome, GATE_OUTCOMES - 1)], 1);
  mark_changed(thread);
}
