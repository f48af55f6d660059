// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Which threads are traced, and what the gate remembers about each.
#pragma once

#include "filter/bpf/text.h"

enum { MOST_HIERARCHIES = 20, MOST_GENERATIONS = 128, DESK_BITS = 14, DESK_BEING_SET = 1 };

const volatile enum gate_scope scope = GATE_SCOPE_TREE;
const volatile __u32 scope_pid;
const volatile __u32 scope_hierarchy;  // 0 for cgroup v2
const volatile __u64 scope_cgroup_id;
const volatile __u32 agent_pid;

struct open_file {
  __u64 file;
  __u64 inode;
  __s32 fd;
  __u32 kind;
};

struct thread {
  bool outside;  // first, because Gate::covers reads it
  bool in_call;
  __u8 outcome;
  __u8 abi;
  bool at_desk;

  // The slot, and what it was derived from. That is compared again at every call.
  __u64 css_set;  // its address may be reused, so the v2 cgroup's id is compared too
  __u64 program[2];
  __u32 slot;
  __u32 generation;

  __u32 weight;  // inherited, until the agent plans for the process
  __u32 random;
  __u32 unreported_cost;
  struct gate_syscall syscall;
  __u64 entered_ns;
  __u32 keep;
  struct open_file files[2];

  __u64 cgroup_nodes[2];  // v2, then the deepest of v1
  __u64 cgroup_ids[2];

  // What libsinsp was last told.
  bool in_thread_table;
  __u64 announced_ns;
  __u64 announced_exec_id;
  __u64 announced_credentials;
  __u64 announced_directory;
};

// A process tree is the tasks that have an entry. In the other scopes, any task may have one.
struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, struct thread);
} threads SEC(".maps");

// Fetching task storage takes a helper call, which with return mitigations is a large part of what
// the gate adds to a syscall. So a thread in scope moves its entry to a desk, which is a plain
// array lookup, if the desk is free. Desks go by the kernel stack's address, which even exec keeps.
struct desk {
  __u64 stack;
  struct thread thread;
};

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, 1 << DESK_BITS);
  __type(key, __u32);
  __type(value, struct desk);
} desks SEC(".maps");

static __always_inline __u64 stack_of(const struct task_struct* task) { return (__u64)task->stack; }

static __always_inline struct desk* desk_for(__u64 stack) {
  const __u32 index = stack * 0x9e3779b97f4a7c15 >> (64 - DESK_BITS);
  return bpf_map_lookup_elem(&desks, &index);
}

static __always_inline struct thread* stored_thread(struct task_struct* task, __u64 flags) {
  return bpf_task_storage_get(&threads, task, NULL, flags);
}

static __always_inline struct thread* find_thread(struct task_struct* task, __u64 flags) {
  const __u64 stack = stack_of(task);
  struct desk* desk = desk_for(stack);
  return desk && stack && desk->stack == stack ? &desk->thread : stored_thread(task, flags);
}

// Only the thread itself may move its entry, and only between calls.
static __always_inline void take_desk(const struct thread* thread, const struct task_struct* task) {
  if (thread->at_desk) return;
  const __u64 stack = stack_of(task);
  struct desk* desk = desk_for(stack);
  if (!desk || desk->stack || __sync_val_compare_and_swap(&desk->stack, 0, DESK_BEING_SET) != 0)
    return;
  desk->thread = *thread;
  desk->thread.at_desk = true;
  barrier();
  desk->stack = stack;
}

static __always_inline void leave_desk(struct task_struct* task) {
  const __u64 stack = stack_of(task);
  struct desk* desk = desk_for(stack);
  if (!desk || desk->stack != stack) return;
  struct thread* stored = stored_thread(task, 0);
  desk->thread.at_desk = false;
  if (stored) *stored = desk->thread;
  barrier();
  desk->stack = 0;
}

struct cgroup_search {
  __u64 link;
  __u64 end;
  struct thread* thread;
};

static __always_inline bool is_under_scope_cgroup(struct kernfs_node* node) {
  for (int i = 0; node && i < MOST_COMPONENTS; ++i) {
    if (BPF_CORE_READ(node, id) == scope_cgroup_id) return true;
    node = kernfs_parent(node);
  }
  return false;
}

static long visit_hierarchy(__u32 step, struct cgroup_search* search) {
  if (search->link == search->end) return 1;
  struct thread* thread = search->thread;
  struct cgrp_cset_link* link = CONTAINER_OF(search->link, struct cgrp_cset_link, cgrp_link);
  search->link = (__u64)BPF_CORE_READ(link, cgrp_link.next);

  struct cgroup* cgroup = BPF_CORE_READ(link, cgrp);
  struct kernfs_node* node = BPF_CORE_READ(cgroup, kn);
  const __u32 hierarchy = BPF_CORE_READ(cgroup, root, hierarchy_id);
  if (scope == GATE_SCOPE_CGROUP && hierarchy == scope_hierarchy) {
    thread->outside = !is_under_scope_cgroup(node);
  }
  if (hierarchy == 0) {
    thread->cgroup_nodes[0] = (__u64)node;
    thread->cgroup_ids[0] = BPF_CORE_READ(node, id);
    return 0;
  }
  // Runtimes fill different v1 hierarchies, so take the deepest path, and a controller's on a tie.
  // Ids are unique within a hierarchy only. With the rank on top, the best id is the largest.
  const __u64 level = BPF_CORE_READ(cgroup, level);
  const __u64 rank = level * 2 + (BPF_CORE_READ(cgroup, root, subsys_mask) != 0);
  const __u64 id =
      rank << 56 | (__u64)(hierarchy & 0xff) << 48 | (BPF_CORE_READ(node, id) << 16 >> 16);
  if (level > 0 && id > thread->cgroup_ids[1]) {
    thread->cgroup_nodes[1] = (__u64)node;
    thread->cgroup_ids[1] = id;
  }
  return 0;
}

static __noinline void locate(struct thread* thread, struct task_struct* task) {
  thread->css_set = (__u64)task->cgroups;
  thread->cgroup_nodes[1] = 0;
  thread->cgroup_ids[1] = 0;
  thread->outside = scope == GATE_SCOPE_CGROUP;
  struct list_head* head = (struct list_head*)(address_of(task->cgroups) +
                                               bpf_core_field_offset(struct css_set, cgrp_links));
  struct cgroup_search search = {(__u64)BPF_CORE_READ(head, next), (__u64)head, thread};
  bpf_loop(MOST_HIERARCHIES, visit_hierarchy, &search, 0);
  if (task->tgid == agent_pid) thread->outside = true;
  struct thread* stored = stored_thread(task, 0);
  if (stored) stored->outside = thread->outside;
  thread->generation = 0;  // no slot has it
  if (!thread->weight) thread->weight = GATE_WEIGHT_ONE;
  if (!thread->random) thread->random = bpf_get_prandom_u32();
}

static __always_inline struct thread* known_thread(struct task_struct* task) {
  return find_thread(task, 0);
}

// How often the kernel had no memory for an entry, so that a call or a new thread went unseen.
__u64 refused_entries;

static __always_inline struct thread* add_thread(struct task_struct* task) {
  struct thread* thread = find_thread(task, BPF_LOCAL_STORAGE_GET_F_CREATE);
  if (!thread) __sync_fetch_and_add(&refused_entries, 1);
  return thread;
}

static __always_inline bool has_moved(const struct thread* thread, const struct task_struct* task) {
  struct css_set* cgroups = task->cgroups;
  return thread->css_set != (__u64)cgroups || thread->cgroup_ids[0] != cgroups->dfl_cgrp->kn->id;
}

// The task's entry if it is in scope now.
static __always_inline struct thread* thread_in_scope(struct task_struct* task) {
  struct thread* thread = scope == GATE_SCOPE_TREE ? known_thread(task) : add_thread(task);
  if (!thread) return NULL;
  if (has_moved(thread, task)) locate(thread, task);
  return thread->outside ? NULL : thread;
}

static __always_inline bool descends_from_scope_pid(struct task_struct* task) {
  struct task_struct* ancestor = (struct task_struct*)address_of(task);
  for (int i = 0; i < MOST_GENERATIONS; ++i) {
    const __u32 pid = BPF_CORE_READ(ancestor, tgid);
    if (pid == scope_pid) return true;
    if (pid == 0 || pid == agent_pid) return false;
    ancestor = BPF_CORE_READ(ancestor, real_parent);
  }
  return false;
}
