// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Protected calls. Each ends as a record in a ring of their own or as a count in a gap, whatever
// the rest of the gate decides. Without an audit trail none of this is loaded.
#pragma once

#include "filter/bpf/audit_gaps.h"

enum {
  O_ACCMODE = 3,
  O_CREAT = 0100,
  O_TRUNC = 01000,
  X32_SYSCALL_BIT = 0x40000000,
  SOCKETCALL_BIND = 2,
  SOCKETCALL_CONNECT = 3,
  COMPAT_BIND = 361,
  COMPAT_CONNECT = 362,

  // The agent reads the ring a few times a second, and is woken early once this much waits.
  WAKE_FROM_BYTES = 1 << 20,
  WAKE_UNTIL_BYTES = WAKE_FROM_BYTES + (64 << 10),
  // The ring's second half is for each process's first so many records in a second.
  CROWDING_RECORDS = 64,
};

// By ABI and number.
const volatile struct audit_syscall audit_syscalls[2][AUDIT_SYSCALLS];
const volatile __u32 audit_opens;

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
  __uint(max_entries, AUDIT_RING_BYTES);
} audit_ring SEC(".maps");

static __always_inline const volatile struct audit_syscall* protected_syscall(
    const struct task_struct* task, const struct pt_regs* regs) {
  const __u32 number = regs->orig_ax & ~X32_SYSCALL_BIT;
  if (number >= AUDIT_SYSCALLS) return NULL;
  const __u64 index = at_most(number, AUDIT_SYSCALLS - 1);
  const volatile struct audit_syscall* syscall =
      is_32_bit(task) ? &audit_syscalls[1][index] : &audit_syscalls[0][index];
  if (syscall->shape == AUDIT_SOCKETCALL) {
    const __u32 call = regs->bx;
    if (call != SOCKETCALL_BIND && call != SOCKETCALL_CONNECT) return NULL;
    syscall = &audit_syscalls[1][call == SOCKETCALL_BIND ? COMPAT_BIND : COMPAT_CONNECT];
  }
  return syscall->shape == AUDIT_UNPROTECTED ? NULL : syscall;
}

static __always_inline void take_arguments(struct audit_record* record,
                                           const struct task_struct* task,
                                           const struct pt_regs* regs) {
  volatile __u64* out = record->arguments;
  if (!is_32_bit(task)) {
    out[0] = regs->di, out[1] = regs->si, out[2] = regs->dx;
    out[3] = regs->r10, out[4] = regs->r8, out[5] = regs->r9;
    barrier();
    return;
  }
  __u32 words[AUDIT_ARGUMENTS] = {regs->bx, regs->cx, regs->dx, regs->si, regs->di, regs->bp};
  if (audit_syscalls[1][at_most(regs->orig_ax, AUDIT_SYSCALLS - 1)].shape == AUDIT_SOCKETCALL) {
    bpf_probe_read_user(words, 3 * sizeof(words[0]), (void*)(__u64)words[1]);
  }
  for (int i = 0; i < AUDIT_ARGUMENTS; ++i) out[i] = words[i];
}

static __always_inline bool is_unprotected_open(struct draft* draft,
                                                const struct task_struct* task) {
  const struct audit_syscall* syscall = &draft->syscall;
  if (syscall->shape != AUDIT_OPEN && syscall->shape != AUDIT_OPEN_HOW) return false;
  if (syscall->detail_arg == GATE_NO_ARG) return !(audit_opens & AUDIT_FOR_WRITING);
  __u64* flags = &draft->record.arguments[at_most(syscall->detail_arg, AUDIT_ARGUMENTS - 1)];
  if (syscall->shape == AUDIT_OPEN_HOW) {
    bpf_probe_read_user(flags, sizeof(*flags), (void*)*flags);
    struct file* file = file_of(task, (__s32)draft->record.result);
    // Another thread may have rewritten the flags, and closed the file too.
    if (!file && draft->record.result >= 0) return false;
    if (file) *flags |= PEEK(file, f_flags) & O_ACCMODE;
  }
  const bool writes = *flags & (O_ACCMODE | O_CREAT | O_TRUNC);
  return !(audit_opens & (writes ? AUDIT_FOR_WRITING : AUDIT_FOR_READING));
}

static __always_inline void record_or_count(struct draft* draft, const struct thread* thread,
                                            const struct task_struct* task) {
  const __s64 now_ns = (__s64)draft->record.time_ns;
  struct audit_account* account = find_or_open_account(account_id(task));
  if (!account) {
    add_nameless(AUDIT_OVER_ALLOWANCE);
    return;
  }
  struct audit_account* sponsor = find_account(account->sponsor) ?: account;

  enum audit_cause cause = AUDIT_OVER_ALLOWANCE;
  if (afford(account, sponsor, now_ns)) {
    cause = AUDIT_RING_FULL;
    const __u64 waiting = bpf_ringbuf_query(&audit_ring, BPF_RB_AVAIL_DATA);
    if (waiting < AUDIT_RING_BYTES / 2 ||
        count_up_to(&account->crowding_records, CROWDING_RECORDS, now_ns)) {
      describe_call(draft, thread);
      const __u64 bytes = sizeof(draft->record) + at_most(draft->text_bytes, MOST_TEXT_BYTES);
      const bool wake = waiting >= WAKE_FROM_BYTES && waiting < WAKE_UNTIL_BYTES;
      const __u64 flags = wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
      if (bpf_ringbuf_output(&audit_ring, &draft->record, bytes, flags) == 0) return;
    }
  }
  if (!add_to_gap(draft, thread, account, sponsor, cause)) add_nameless(cause);
}

SEC("tp_btf/sys_exit")
int BPF_PROG(audit_exit, struct pt_regs* regs, long returned) {
  struct task_struct* task = bpf_get_current_task_btf();
  const volatile struct audit_syscall* syscall = protected_syscall(task, regs);
  if (!syscall) return 0;
  const struct thread* thread = thread_in_scope(task);
  const __u32 only = 0;
  struct draft* draft = bpf_map_lookup_elem(&audit_drafts, &only);
  if (!thread || !draft) return 0;

  *(__u64*)&draft->syscall = *(const volatile __u64*)syscall;
  draft->record.result = is_32_bit(task) ? (__s32)returned : returned;
  take_arguments(&draft->record, task, regs);
  if (is_unprotected_open(draft, task)) return 0;
  draft->record.time_ns = bpf_ktime_get_boot_ns();
  record_or_count(draft, thread, task);
  return 0;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(audit_fork, struct task_struct* parent, struct task_struct* child) {
  if (child->pid == child->tgid && thread_in_scope(parent)) sponsor_child(parent, child);
  return 0;
}
