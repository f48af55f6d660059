// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// The gate's own records. They make each kept call complete in itself, whatever was shed before.
#pragma once

#include "filter/bpf/decision.h"
#include "filter/bpf/descriptor.h"

// Room for the largest events that Falco can write after a record.
enum { RING_HEADROOM_BYTES = 256 * 1024 };

const volatile __u64 ring_bytes;
const volatile __u64 boot_time_ns;

// Falco's rings by CPU. The loader puts Falco's map in the place of this one.
struct ring {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
};
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
  __type(key, __u32);
  __array(values, struct ring);
} rings SEC(".maps");

static __always_inline void* ring_with_room(void) {
  const __u32 cpu = bpf_get_smp_processor_id();
  void* ring = bpf_map_lookup_elem(&rings, &cpu);
  if (!ring) return NULL;
  return bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) + RING_HEADROOM_BYTES < ring_bytes ? ring
                                                                                       : NULL;
}

static __always_inline bool submit(struct gate_record* record, __u64 bytes,
                                   const struct thread* thread, __u64 now_ns) {
  record->ts = boot_time_ns + now_ns;
  record->tid = (__u32)bpf_get_current_pid_tgid();
  record->len = bytes;
  record->slot = thread->slot;
  record->generation = thread->generation;
  void* ring = ring_with_room();
  if (!ring || bpf_ringbuf_output(ring, record, bytes, BPF_RB_NO_WAKEUP)) return false;
  charge(record->cost, now_ns);
  return true;
}

static __always_inline __u32 virtual_id(const struct task_struct* task) {
  struct pid* pid = (struct pid*)address_of(task->thread_pid);
  struct upid* ids = (struct upid*)((char*)pid + bpf_core_field_offset(struct pid, numbers));
  struct upid* innermost = ids + BPF_CORE_READ(pid, level);
  return BPF_CORE_READ(innermost, nr);
}

// Returns its entry if `task` is in scope, and makes sure that libsinsp will hear of its exit.
static __always_inline struct thread* mention(struct task_struct* task) {
  struct thread* thread = known_thread(task);
  if (!thread || thread->outside) return NULL;
  thread->in_thread_table = true;
  return thread;
}

static __noinline bool announce(struct thread* thread, __u64 now_ns) {
  struct task_struct* task = bpf_get_current_task_btf();
  struct scratch* scratch = scratch_for(STAGE_ENTER);
  if (!scratch) return false;
  struct gate_thread_record* record = &scratch->thread;
  *record = (struct gate_thread_record){
      .header = {.type = GATE_THREAD_RECORD, .cost = GATE_ANNOUNCE_COST},
      .process_start_ns = task->group_leader->start_boottime,
      .exec_id = task->self_exec_id,
      .pid = task->tgid,
      .uid = task->cred->euid.val,
      .gid = task->cred->egid.val,
  };
  record->virtual_tid = virtual_id(task);
  record->virtual_pid = virtual_id(task->group_leader);
  bpf_get_current_comm(record->name, sizeof(record->name));
  __builtin_memcpy(record->program, thread->program, sizeof(record->program));
  mention(task->group_leader);
  struct task_struct* parent = task->real_parent->group_leader;
  if (mention(parent)) {
    record->parent_pid = parent->tgid;
    bpf_probe_read_kernel_str(record->parent_name, sizeof(record->parent_name), parent->comm);
  }

  // The arguments end where the environment begins.
  struct mm_struct* memory = task->mm;
  char* text = scratch->thread_text;
  __u64 bytes = at_most(memory->arg_end - memory->arg_start, GATE_TEXT_BYTES);
  record->command_line_bytes =
      bpf_probe_read_user(text, bytes, (void*)memory->arg_start) ? 0 : bytes;
  bytes = at_most(record->command_line_bytes, GATE_TEXT_BYTES);
  record->executable_bytes = spell_path(&scratch->walk, task, (__u64)memory->exe_file->f_path.mnt,
                                        (__u64)memory->exe_file->f_path.dentry, text + bytes);
  bytes = at_most(bytes + record->executable_bytes, 2UL * GATE_TEXT_BYTES);
  record->directory_bytes = spell_path(&scratch->walk, task, (__u64)task->fs->pwd.mnt,
                                       (__u64)task->fs->pwd.dentry, text + bytes);
  bytes = at_most(bytes + record->directory_bytes, 3UL * GATE_TEXT_BYTES);
  if (!submit(&record->header, sizeof(*record) + bytes, thread, now_ns)) return false;

  thread->in_thread_table = true;
  thread->announced_ns = now_ns;
  thread->announced_exec_id = task->self_exec_id;
  thread->announced_credentials = (__u64)task->cred;
  thread->announced_directory = (__u64)task->fs->pwd.dentry;
  return true;
}

// Announcements are repeated now and then, so that the agent may forget a silent thread.
static __always_inline bool is_announced(const struct thread* thread,
                                         const struct task_struct* task, __u64 now_ns) {
  return thread->announced_ns &&
         now_ns - thread->announced_ns < GATE_ANNOUNCE_EVERY_SECONDS * 1000000000ULL &&
         thread->announced_exec_id == task->self_exec_id &&
         thread->announced_credentials == (__u64)task->cred &&
         thread->announced_directory == (__u64)task->fs->pwd.dentry;
}

// Prepares for a kept call's enter event. False if the ring has no room for the call.
static __noinline bool begin_kept_call(struct thread* thread, __u64 now_ns) {
  struct task_struct* task = bpf_get_current_task_btf();
  if (thread->syscall.shape > GATE_TRANSFER) {
    thread->files[0] = (struct open_file){.fd = -1, .kind = GATE_OTHER};
    if (thread->syscall.fd_arg != GATE_NO_ARG) {
      struct pt_regs* regs = (struct pt_regs*)bpf_task_pt_regs(task);
      look_up(&thread->files[0], task, (__s32)argument(regs, thread->abi, thread->syscall.fd_arg));
    }
  }
  if (thread->syscall.shape != GATE_TRANSFER) {
    thread->files[1] = (struct open_file){.fd = -1, .kind = GATE_OTHER};
  }
  for (int i = 0; i < 2; ++i) {
    struct file* file = (struct file*)thread->files[i].file;
    thread->files[i].inode = file ? inode_number(file) : 0;
  }
  return is_announced(thread, task, now_ns) ? ring_with_room() != NULL : announce(thread, now_ns);
}

// Writes the call's record. False if the ring has no room for it.
static __noinline bool end_kept_call(struct thread* thread, const struct pt_regs* regs, long result,
                                     long messages, __u64 now_ns) {
  struct task_struct* task = bpf_get_current_task_btf();
  struct scratch* scratch = scratch_for(STAGE_EXIT);
  if (!scratch) return false;
  const __u8 shape = thread->syscall.shape;
  if ((shape == GATE_OPEN || shape == GATE_ACCEPT || shape == GATE_CREATE) && result >= 0) {
    look_up(&thread->files[1], task, (__s32)result);
    thread->files[1].inode = inode_number((struct file*)thread->files[1].file);
  }

  struct gate_call_record* record = &scratch->call;
  record->header.type = GATE_CALL_RECORD;
  record->header.cost = thread->syscall.cost;
  record->result = result;
  record->nanoseconds = now_ns - thread->entered_ns;
  record->keep = thread->keep;
  record->shape = shape;
  struct gate_descriptor* first = &record->descriptors[0];
  struct gate_descriptor* second = &record->descriptors[1];
  describe(first, &thread->files[0], task, &scratch->walk, scratch->call_text);
  if (first->kind == GATE_NET && result >= 0) describe_peer(first, thread, regs, messages);
  __u64 bytes = at_most(first->path_bytes, GATE_TEXT_BYTES);
  describe(second, &thread->files[1], task, &scratch->walk, scratch->call_text + bytes);
  bytes = at_most(bytes + second->path_bytes, 2UL * GATE_TEXT_BYTES);
  return submit(&record->header, sizeof(*record) + bytes, thread, now_ns);
}
