// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// CPU time and memory, read from the tasks themselves rather than from /proc. A task's CPU time is
// added to its slot whenever the agent walks the tasks, and for the last time as it exits.
#pragma once

#include "filter/bpf/ledger.h"

// How much of each task's run time has been added. A task born later starts from 0.
struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, __u64);
} counted_runtime SEC(".maps");

static __always_inline __u64 take_runtime_ns(struct task_struct* task) {
  __u64* counted =
      bpf_task_storage_get(&counted_runtime, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
  if (!counted) return 0;
  const __u64 runtime = task->se.sum_exec_runtime;
  const __u64 before = *counted;
  // The walk and the task's exit can race; whoever moves the mark adds the difference.
  if (runtime <= before || __sync_val_compare_and_swap(counted, before, runtime) != before)
    return 0;
  return runtime - before;
}

static __always_inline void add_runtime(const struct thread* thread, struct task_struct* task) {
  const __u64 nanoseconds = take_runtime_ns(task);
  struct gate_shard* shard = shard_of(thread);
  if (!shard || !nanoseconds) return;
  ADD(shard->cpu_nanoseconds, nanoseconds);
  mark_changed(thread);
}

struct mm_struct___6_2 {
  struct percpu_counter rss_stat[4];
} __attribute__((preserve_access_index));

static __always_inline __u64 resident_pages(const struct task_struct* task) {
  struct mm_struct* memory = (struct mm_struct*)address_of(task->mm);
  struct mm_struct___6_2* newer = (struct mm_struct___6_2*)memory;
  __s64 pages = 0;  // of files, anonymous and shared; [2] is swap
  if (bpf_core_field_exists(memory->rss_stat.count)) {
    pages = BPF_CORE_READ(memory, rss_stat.count[0].counter) +
            BPF_CORE_READ(memory, rss_stat.count[1].counter) +
            BPF_CORE_READ(memory, rss_stat.count[3].counter);
  } else {
    pages = BPF_CORE_READ(newer, rss_stat[0].count) + BPF_CORE_READ(newer, rss_stat[1].count) +
            BPF_CORE_READ(newer, rss_stat[3].count);
  }
  return pages > 0 ? pages : 0;
}

// The task may be running, so its slot is worked out on a copy of its entry.
static __always_inline bool count_task(struct task_struct* task, struct gate_task* out) {
  const struct thread* entry = known_thread(task);
  struct scratch* scratch = scratch_for(STAGE_CENSUS);
  if (!scratch || (scope == GATE_SCOPE_TREE && !entry)) return false;
  struct thread* copy = &scratch->entry;
  copy->css_set = 0;
  if (entry) *copy = *entry;
  if (has_moved(copy, task)) locate(copy, task);
  if (copy->outside) {
    take_runtime_ns(task);  // so that it brings none with it, should it enter the scope
    return false;
  }
  revalidate_slot(copy, task, STAGE_CENSUS);
  add_runtime(copy, task);
  out->slot = copy->slot;
  out->generation = copy->generation;
  out->is_process = task->pid == task->tgid;
  out->resident_pages = out->is_process ? resident_pages(task) : 0;
  return true;
}
