// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Spelling out the path of a file or a cgroup, leaf first.
#pragma once

#include "filter/bpf/kernel.h"

enum { COMPONENT_BYTES = 256, MOST_COMPONENTS = 64 };

// A walk's state lives in a map, where the verifier does not follow its values from step to step.
struct walk {
  __u64 node;
  __u64 mount;
  __u64 root_node;
  __u64 root_mount;
  __u32 start;  // the path is text[start, GATE_TEXT_BYTES)
  bool complete;
  char component[COMPONENT_BYTES];
  char text[GATE_TEXT_BYTES + COMPONENT_BYTES + 1];
};

struct kernfs_node___6_15 {
  struct kernfs_node* __parent;  // NOLINT(bugprone-reserved-identifier): the kernel's name
} __attribute__((preserve_access_index));

static __always_inline struct kernfs_node* kernfs_parent(struct kernfs_node* node) {
  if (bpf_core_field_exists(node->parent)) return BPF_CORE_READ(node, parent);
  return BPF_CORE_READ((struct kernfs_node___6_15*)node, __parent);
}

static __always_inline bool prepend(struct walk* walk, const void* name, __u32 bytes) {
  if (bytes >= COMPONENT_BYTES || bytes >= walk->start) return false;
  walk->start -= bytes + 1;
  char* at = walk->text + at_most(walk->start, GATE_TEXT_BYTES);
  *at = '/';
  return bpf_probe_read_kernel(at + 1, at_most(bytes, COMPONENT_BYTES), name) == 0;
}

static long climb_dentry(__u32 step, struct walk** context) {
  struct walk* walk = *context;
  struct dentry* dentry = (struct dentry*)walk->node;
  struct mount* mount = (struct mount*)walk->mount;
  if (walk->node == walk->root_node && walk->mount == walk->root_mount) {
    walk->complete = true;
  } else if (walk->node == (__u64)PEEK(mount, mnt.mnt_root)) {
    walk->node = (__u64)PEEK(mount, mnt_mountpoint);
    walk->mount = (__u64)PEEK(mount, mnt_parent);
    walk->complete = walk->mount == (__u64)mount;
  } else {
    if (!prepend(walk, PEEK(dentry, d_name.name), PEEK(dentry, d_name.len))) return 1;
    walk->node = (__u64)PEEK(dentry, d_parent);
    walk->complete = walk->node == (__u64)dentry;  // a memfd, say, which is in no directory
  }
  return walk->complete;
}

// Writes the path as `task` sees it, and returns its length: 0 if it is too long or too deep.
static __noinline __u32 spell_path(struct walk* walk, const struct task_struct* task,
                                   __u64 vfsmount, __u64 dentry, char* out) {
  const __u64 to_mount = bpf_core_field_offset(struct mount, mnt);
  walk->node = dentry;
  walk->mount = vfsmount;
  walk->root_node = (__u64)task->fs->root.dentry;
  walk->root_mount = (__u64)task->fs->root.mnt;
  barrier();
  walk->mount -= to_mount;
  walk->root_mount -= to_mount;
  walk->start = GATE_TEXT_BYTES;
  walk->complete = false;
  bpf_loop(MOST_COMPONENTS, climb_dentry, &walk, 0);
  if (!walk->complete) return 0;
  if (walk->start == GATE_TEXT_BYTES) walk->text[--walk->start & (GATE_TEXT_BYTES - 1)] = '/';
  const __u64 bytes = at_most(GATE_TEXT_BYTES - walk->start, GATE_TEXT_BYTES);
  bpf_probe_read_kernel(out, bytes, walk->text + at_most(walk->start, GATE_TEXT_BYTES));
  return bytes;
}

static long climb_cgroup(__u32 step, struct walk** context) {
  struct walk* walk = *context;
  struct kernfs_node* node = (struct kernfs_node*)walk->node;
  walk->node = (__u64)kernfs_parent(node);
  if (!walk->node) return 1;
  const long bytes =
      bpf_probe_read_kernel_str(walk->component, COMPONENT_BYTES, BPF_CORE_READ(node, name));
  if (bytes < 1 || GATE_TEXT_BYTES - walk->start + bytes >= GATE_CGROUP_BYTES) return 1;
  return !prepend(walk, walk->component, bytes - 1);
}

// Writes a terminated path of at most GATE_CGROUP_BYTES, and returns its length.
static __noinline long spell_cgroup(struct walk* walk, __u64 kernfs_node, char* out) {
  walk->node = kernfs_node;
  walk->start = GATE_TEXT_BYTES;
  walk->text[GATE_TEXT_BYTES] = '\0';
  bpf_loop(MOST_COMPONENTS, climb_cgroup, &walk, 0);
  const char* path = walk->text + at_most(walk->start, GATE_TEXT_BYTES);
  return bpf_probe_read_kernel_str(out, GATE_CGROUP_BYTES, path) - 1;
}
