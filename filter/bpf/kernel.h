// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Reading the kernel's structures and a syscall's arguments, on every supported version.
#pragma once

#include <vmlinux.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "filter/bpf/gate.h"

enum {
  TS_COMPAT = 2,
  PF_KTHREAD = 0x00200000,
  S_IFMT = 0170000,
  S_IFSOCK = 0140000,
  S_IFREG = 0100000,
  S_IFIFO = 0010000,
  AF_UNIX = 1,
  AF_INET = 2,
  AF_INET6 = 10,
  EAGAIN = 11,
  EINPROGRESS = 115,
  ERESTARTSYS = 512,
  ERESTART_RESTARTBLOCK = 516,
};

// `pointer->field` for a pointer that the verifier knows nothing about. From Linux 6.2 this is a
// plain load, several times cheaper than the helper call behind BPF_CORE_READ.
#define PEEK(pointer, field)                                                                      \
  (bpf_ksym_exists(bpf_rdonly_cast)                                                               \
       ? ((typeof(pointer))bpf_rdonly_cast(pointer, bpf_core_type_id_kernel(typeof(*(pointer))))) \
             ->field                                                                              \
       : BPF_CORE_READ(pointer, field))

#define CONTAINER_OF(pointer, type, field) \
  ((type*)((char*)(pointer)-bpf_core_field_offset(type, field)))

// Hides a pointer's type from the verifier, so that it can be compared, stored and moved.
static __always_inline __u64 address_of(const void* pointer) {
  __u64 address = (__u64)pointer;
  bpf_probe_read_kernel(&address, sizeof(address), &address);
  return address;
}

// Gives the verifier a bound that the compiler cannot optimise away.
static __always_inline __u64 at_most(__u64 value, const __u64 limit) {
  asm volatile("if %0 <= %1 goto +1; %0 = %1" : "+r"(value) : "i"(limit));
  return value;
}

static __always_inline bool is_32_bit(const struct task_struct* task) {
  return task->thread_info.status & TS_COMPAT;
}

enum abi { ABI_64, ABI_32, ABI_SOCKETCALL };

static __always_inline __u64 argument(const struct pt_regs* regs, enum abi abi, __u32 index) {
  // The barriers keep each register a load of its own, which the verifier insists on.
  __u64 value = 0;
#define TAKE(position, reg)  \
  if (index == (position)) { \
    value = regs->reg;       \
    barrier_var(value);      \
    return value;            \
  }
  if (abi == ABI_64) {
    TAKE(0, di) TAKE(1, si) TAKE(2, dx) TAKE(4, r8) return 0;
  }
  if (abi == ABI_32) {
    TAKE(0, bx) TAKE(1, cx) TAKE(2, dx) TAKE(4, di) return 0;
  }
#undef TAKE
  __u32 packed = 0;
  bpf_probe_read_user(&packed, sizeof(packed), (const __u32*)(__u64)(__u32)regs->cx + index);
  return packed;
}

// Neither an operation nor an error: the caller will try again.
static __always_inline bool is_retry(long result) {
  return result == -EAGAIN || result == -EINPROGRESS ||
         (result <= -ERESTARTSYS && result >= -ERESTART_RESTARTBLOCK);
}

// The table holds bare pointers, which PEEK cannot name: a structure that
// begins with a pointer stands in for one.
static __always_inline struct file* file_of(const struct task_struct* task, __s32 fd) {
  struct fdtable* table = task->files->fdt;
  if ((__u32)fd >= table->max_fds) return NULL;
  struct llist_node* element = (struct llist_node*)((__u64)table->fd + (__u64)fd * sizeof(void*));
  return (struct file*)PEEK(element, next);
}
