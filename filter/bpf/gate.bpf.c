// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// The gate stands where Falco's dispatchers would. It checks scope, counts every call in the
// ledger, and tail-calls a dispatcher only for the calls that it keeps.

#include "filter/bpf/audit_calls.h"
#include "filter/bpf/census.h"
#include "filter/bpf/records.h"

char LICENSE[] SEC("license") = "GPL";

// By ABI and number.
const volatile struct gate_syscall syscalls[2][GATE_SYSCALLS];
const volatile struct gate_syscall socketcalls[GATE_SOCKETCALLS];

// A tail call stays on its own tracepoint, so each of Falco's programs needs a table to itself.
struct falco_program {
  __uint(type, BPF_MAP_TYPE_PROG_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, __u32);
};
struct falco_program falco_enter SEC(".maps");
struct falco_program falco_exit SEC(".maps");
struct falco_program falco_thread_exit SEC(".maps");

static __always_inline const volatile struct gate_syscall* monitored(const struct task_struct* task,
                                                                     __u32 number) {
  if (number >= GATE_SYSCALLS) return NULL;
  const __u64 index = at_most(number, GATE_SYSCALLS - 1);
  const volatile struct gate_syscall* syscall =
      is_32_bit(task) ? &syscalls[1][index] : &syscalls[0][index];
  return syscall->shape == GATE_UNMONITORED ? NULL : syscall;
}

SEC("tp_btf/sys_enter")
int BPF_PROG(gate_enter, struct pt_regs* regs, long number) {
  struct task_struct* task = bpf_get_current_task_btf();
  const volatile struct gate_syscall* syscall = monitored(task, number);
  if (!syscall) return 0;
  struct thread* thread = thread_in_scope(task);
  if (!thread) return 0;

  thread->abi = is_32_bit(task) ? ABI_32 : ABI_64;
  if (syscall->shape == GATE_SOCKETCALL) {
    syscall = &socketcalls[at_most((__u32)regs->bx, GATE_SOCKETCALLS - 1)];
    if (syscall->shape == GATE_UNMONITORED) return 0;
    thread->abi = ABI_SOCKETCALL;
  }
  *(__u64*)&thread->syscall = *(const volatile __u64*)syscall;
  revalidate_slot(thread, task, STAGE_ENTER);

  // Now, because another thread may close the descriptor before the call ends.
  if (thread->syscall.shape <= GATE_TRANSFER) {
    look_up(&thread->files[0], task, (__s32)argument(regs, thread->abi, thread->syscall.fd_arg));
  }
  if (thread->syscall.shape == GATE_TRANSFER) {
    look_up(&thread->files[1], task,
            (__s32)argument(regs, thread->abi, thread->syscall.second_fd_arg));
  }

  const __u64 now_ns = bpf_ktime_get_boot_ns();
  thread->entered_ns = now_ns;
  thread->in_call = true;
  thread->outcome = GATE_SHED;
  if (!decide_to_keep(thread, task->tgid, now_ns)) return 0;
  thread->outcome = GATE_LOST;
  if (!begin_kept_call(thread, now_ns)) return 0;
  thread->outcome = GATE_KEPT;
  bpf_tail_call_static(ctx, &falco_enter, 0);
  return 0;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(gate_exit, struct pt_regs* regs, long returned) {
  struct task_struct* task = bpf_get_current_task_btf();
  if (!monitored(task, regs->orig_ax)) return 0;
  // Not in a call: a child's return from clone, or a call that began before the gate was there.
  struct thread* thread = known_thread(task);
  if (!thread || !thread->in_call) return 0;
  thread->in_call = false;
  const __u64 now_ns = bpf_ktime_get_boot_ns();

  long result = thread->abi == ABI_64 ? returned : (__s32)returned;
  const long messages = result;
  if (thread->syscall.peer == GATE_PEER_MESSAGES && messages > 0) {
    result = bytes_in_messages(regs, thread->abi, messages);
  }
  if (thread->syscall.shape == GATE_ACCEPT && result >= 0) note_accepted(task, (__s32)result);
  if (!has_slot(thread)) {  // taken back while the call was blocked
    locate(thread, task);
    assign_slot(thread, STAGE_EXIT);
  }
  if (thread->outcome == GATE_KEPT && !end_kept_call(thread, regs, result, messages, now_ns)) {
    thread->outcome = GATE_LOST;
  }
  add_call(thread, result, now_ns - thread->entered_ns);
  take_desk(thread, task);
  if (thread->outcome == GATE_KEPT) bpf_tail_call_static(ctx, &falco_exit, 0);
  return 0;
}

// In the modes that shed elsewhere, these two take the place of the two above.

static __always_inline int pass(void* ctx, __u32 number, void* falco_program) {
  struct task_struct* task = bpf_get_current_task_btf();
  if (!monitored(task, number)) return 0;
  struct thread* thread = thread_in_scope(task);
  if (!thread) return 0;
  thread->in_thread_table = true;
  take_desk(thread, task);
  bpf_tail_call_static(ctx, falco_program, 0);
  return 0;
}

SEC("tp_btf/sys_enter")
int BPF_PROG(pass_enter, struct pt_regs* regs, long number) {
  return pass(ctx, number, &falco_enter);
}

SEC("tp_btf/sys_exit")
int BPF_PROG(pass_exit, struct pt_regs* regs) { return pass(ctx, regs->orig_ax, &falco_exit); }

SEC("tp_btf/sched_process_fork")
int BPF_PROG(gate_fork, struct task_struct* parent, struct task_struct* child) {
  // Whatever an earlier owner of the child's stack or id left behind is not the child's.
  leave_desk(child);
  struct gate_account* inherited = account_of(child->pid);
  if (inherited && inherited->pid == (__u32)child->pid) inherited->pid = 0;

  const struct thread* elder = thread_in_scope(parent);
  if (!elder) return 0;
  struct thread* thread = add_thread(child);
  const struct gate_account* account = account_of(parent->tgid);
  if (!thread || !account) return 0;
  *thread = *elder;
  thread->in_call = false;
  thread->at_desk = false;
  thread->in_thread_table = false;
  thread->announced_ns = 0;
  thread->unreported_cost = 0;
  thread->random = bpf_get_prandom_u32();
  if (account->pid == (__u32)parent->tgid) thread->weight = account->weight;
  return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(gate_thread_exit, struct task_struct* task) {
  leave_desk(task);
  struct thread* traced = task->flags & PF_KTHREAD ? NULL : thread_in_scope(task);
  if (traced) {
    revalidate_slot(traced, task, STAGE_THREAD_EXIT);
    add_runtime(traced, task);
  }
  const struct thread* thread = known_thread(task);
  if (thread && thread->in_thread_table && ring_with_room()) {
    bpf_tail_call_static(ctx, &falco_thread_exit, 0);
  }
  return 0;
}

// Brings the tasks that already exist into scope and lists their ids. Doing so here, rather than
// from /proc, means that the agent never sees a task outside the scope.
SEC("iter/task")
int gate_seed(struct bpf_iter__task* context) {
  struct task_struct* task = context->task;
  if (!task || (task->flags & PF_KTHREAD)) return 0;
  if (scope == GATE_SCOPE_TREE && descends_from_scope_pid(task)) add_thread(task);
  if (!thread_in_scope(task)) return 0;
  take_runtime_ns(task);  // what it ran before now is not counted
  const __u32 tid = task->pid;
  bpf_seq_write(context->meta->seq, &tid, sizeof(tid));
  return 0;
}

SEC("iter/task")
int gate_census(struct bpf_iter__task* context) {
  struct task_struct* task = context->task;
  if (!task || (task->flags & PF_KTHREAD) || task->exit_state) return 0;
  struct gate_task counted = {};
  if (count_task(task, &counted)) bpf_seq_write(context->meta->seq, &counted, sizeof(counted));
  return 0;
}
