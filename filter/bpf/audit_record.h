// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Describing a protected call as it ends. By then its result is known, and the kernel has faulted
// in the strings that it names, which a BPF program cannot do.
#pragma once

#include "filter/bpf/audit.h"
#include "filter/bpf/descriptor.h"

enum {
  AT_FDCWD = -100,
  MOST_TEXT_BYTES =
      2 * GATE_CGROUP_BYTES + 4 * GATE_TEXT_BYTES + 3 * AUDIT_STRING_BYTES,  // in one record
};

// Like a walk's, a draft's state lives in a map so that the verifier does not follow it.
struct draft {
  struct walk walk;
  struct audit_gap gap;
  struct audit_syscall syscall;
  __u64 text_bytes;
  struct audit_record record;
  char text[MOST_TEXT_BYTES + AUDIT_STRING_BYTES];
};

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct draft);
} audit_drafts SEC(".maps");

static __always_inline __u64 argument_of(const struct draft* draft, __u8 index) {
  return draft->record.arguments[at_most(index, AUDIT_ARGUMENTS - 1)];
}

static __always_inline char* next_text(struct draft* draft) {
  return draft->text + at_most(draft->text_bytes, MOST_TEXT_BYTES);
}

// A negative length is a failure to read the text.
static __always_inline void end_text(struct draft* draft, enum audit_text which, long bytes) {
  if (bytes < 0) bytes = 0;
  draft->record.text_bytes[at_most(which, AUDIT_TEXTS - 1)] = bytes;
  draft->text_bytes += bytes;
}

static __noinline void add_path(struct draft* draft, enum audit_text which, __u64 mount,
                                __u64 dentry) {
  struct task_struct* task = bpf_get_current_task_btf();
  end_text(draft, which, spell_path(&draft->walk, task, mount, dentry, next_text(draft)));
}

static __always_inline void add_file(struct draft* draft, enum audit_text which,
                                     struct file* file) {
  if (!file) return;
  add_path(draft, which, (__u64)PEEK(file, f_path.mnt), (__u64)PEEK(file, f_path.dentry));
}

static __always_inline void add_working_directory(struct draft* draft, enum audit_text which,
                                                  const struct task_struct* task) {
  add_path(draft, which, (__u64)task->fs->pwd.mnt, (__u64)task->fs->pwd.dentry);
}

static __noinline void add_named_file(struct draft* draft, enum audit_text which, __s32 directory,
                                      __u64 string) {
  struct task_struct* task = bpf_get_current_task_btf();
  char* text = next_text(draft);
  const long bytes = bpf_probe_read_user_str(text, AUDIT_STRING_BYTES, (void*)string) - 1;
  end_text(draft, which, bytes);
  // The directory alone would pass for the file, which is right only for a bare descriptor.
  const bool is_descriptor = !string && directory != AT_FDCWD;
  if (bytes < 0 ? !is_descriptor : text[0] == '/') return;
  if (directory == AT_FDCWD) {
    add_working_directory(draft, which + 1, task);
  } else {
    add_file(draft, which + 1, file_of(task, directory));
  }
}

static __always_inline void add_path_argument(struct draft* draft, enum audit_text which,
                                              const struct audit_path* path) {
  if (path->directory_arg == GATE_NO_ARG && path->string_arg == GATE_NO_ARG) return;
  __s32 directory = path->directory_arg == GATE_NO_ARG ? AT_FDCWD : -1;
  if (path->directory_arg < AUDIT_ARGUMENTS) {
    directory = (__s32)argument_of(draft, path->directory_arg);
  }
  const __u64 string = path->string_arg == GATE_NO_ARG ? 0 : argument_of(draft, path->string_arg);
  add_named_file(draft, which, directory, string);
}

static __noinline void describe_process(struct audit_process* out, struct task_struct* task) {
  struct task_struct* parent = task->real_parent->group_leader;
  *out = (struct audit_process){
      .started_ns = task->group_leader->start_boottime,
      .pid = task->tgid,
      .tid = task->pid,
      .parent_pid = parent->tgid,
      .uid = task->cred->uid.val,
      .euid = task->cred->euid.val,
      .gid = task->cred->gid.val,
      .login_uid = bpf_core_field_exists(task->loginuid) ? task->loginuid.val : -1,
  };
  bpf_probe_read_kernel_str(out->program, sizeof(out->program), task->group_leader->comm);
  const struct thread* known = known_thread(parent);
  if (scope == GATE_SCOPE_HOST || (known && !known->outside)) {
    bpf_probe_read_kernel_str(out->parent_program, sizeof(out->parent_program), parent->comm);
  }
}

// The arguments end where the environment begins.
static __always_inline void add_command_line(struct draft* draft, const struct mm_struct* memory,
                                             bool whole) {
  const __u64 length = memory->arg_end - memory->arg_start;
  __u64 bytes = at_most(length, AUDIT_STRING_BYTES);
  if (!whole) bytes = at_most(bytes, AUDIT_COMMAND_LINE_BYTES);
  const long error = bpf_probe_read_user(next_text(draft), bytes, (void*)memory->arg_start);
  end_text(draft, AUDIT_COMMAND_LINE, error ?: (long)bytes);
  draft->record.command_line_cut = error || bytes < length;
}

// Another thread can rewrite the caller's memory, so the kernel's word is taken where it has one.
static __noinline void add_detail(struct draft* draft) {
  struct task_struct* task = bpf_get_current_task_btf();
  const __u8 shape = draft->syscall.shape;
  const long result = draft->record.result;
  if (shape == AUDIT_OPEN || shape == AUDIT_OPEN_HOW) {
    add_file(draft, AUDIT_DETAIL, file_of(task, (__s32)result));
  } else if (shape == AUDIT_ADDRESS) {
    __u16 family = 0;
    bpf_probe_read_user(&family, sizeof(family), (void*)argument_of(draft, 1));
    if (family == AF_UNIX) add_working_directory(draft, AUDIT_DIRECTORY, task);
    const __u64 bytes = at_most((__u32)argument_of(draft, 2), AUDIT_ADDRESS_BYTES);
    const long error = bpf_probe_read_user(next_text(draft), bytes, (void*)argument_of(draft, 1));
    end_text(draft, AUDIT_DETAIL, error ?: (long)bytes);
    struct file* file = file_of(task, (__s32)argument_of(draft, 0));
    if ((result == 0 || result == -EINPROGRESS) && file && kind_of(file) == GATE_NET) {
      describe_socket(&draft->record.socket, sock_of(file));
    }
  } else if (draft->syscall.detail_arg != GATE_NO_ARG) {
    const void* name = (void*)argument_of(draft, draft->syscall.detail_arg);
    end_text(draft, AUDIT_DETAIL,
             bpf_probe_read_user_str(next_text(draft), AUDIT_NAME_BYTES, name) - 1);
  }
}

// Completes a draft whose syscall, arguments, result and time are filled in.
static __noinline void describe_call(struct draft* draft, const struct thread* thread) {
  struct task_struct* task = bpf_get_current_task_btf();
  struct audit_record* record = &draft->record;
  record->id = draft->syscall.id;
  record->socket.remote_port = 0;
  __builtin_memset(record->text_bytes, 0, sizeof(record->text_bytes));
  draft->text_bytes = 0;
  describe_process(&record->process, task);
  end_text(draft, AUDIT_CGROUP_V2,
           spell_cgroup(&draft->walk, thread->cgroup_nodes[0], next_text(draft)));
  end_text(draft, AUDIT_CGROUP_V1,
           spell_cgroup(&draft->walk, thread->cgroup_nodes[1], next_text(draft)));

  struct mm_struct* memory = task->mm;
  add_path(draft, AUDIT_EXECUTABLE, (__u64)memory->exe_file->f_path.mnt,
           (__u64)memory->exe_file->f_path.dentry);
  const bool has_execed = draft->syscall.shape == AUDIT_EXEC && record->result == 0;
  add_command_line(draft, memory, has_execed);
  if (has_execed) {
    // The caller's memory is gone, but the kernel left the name just past the new environment.
    add_named_file(draft, AUDIT_STRING, AT_FDCWD, memory->env_end);
    return;
  }
  add_path_argument(draft, AUDIT_STRING, &draft->syscall.paths[0]);
  add_path_argument(draft, AUDIT_SECOND_STRING, &draft->syscall.paths[1]);
  add_detail(draft);
}
