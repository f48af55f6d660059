// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// What the gate and the agent share about protected calls: the table, the records and the gaps.
#pragma once

#include "filter/bpf/gate.h"

// NOLINTBEGIN(modernize-*): this header is C as well as C++.

enum {
  AUDIT_SYSCALLS = 548,  // x32's own numbers end here
  AUDIT_ARGUMENTS = 6,
  AUDIT_VERBATIM = 0xfe,  // as a path's directory: the text is no path, and has none

  AUDIT_RING_BYTES = 16 << 20,
  AUDIT_STRING_BYTES = 4096,       // a path, or the command line in the record of an exec
  AUDIT_COMMAND_LINE_BYTES = 256,  // in any other record
  AUDIT_NAME_BYTES = 256,
  AUDIT_ADDRESS_BYTES = 128,
};

enum audit_shape {
  AUDIT_UNPROTECTED,
  AUDIT_PLAIN,
  AUDIT_EXEC,
  AUDIT_OPEN,        // `detail_arg` is the flags; without it, the call always writes
  AUDIT_OPEN_HOW,    // `detail_arg` points to the flags
  AUDIT_ADDRESS,     // a socket, an address and its length
  AUDIT_SOCKETCALL,  // 32-bit only: the real call is in the first argument
};

enum audit_opens { AUDIT_FOR_READING = 1, AUDIT_FOR_WRITING = 2 };

// Where a call names a file. Without a directory it is the working directory, and without a
// string the directory's descriptor is the file itself.
struct audit_path {
  __u8 directory_arg;
  __u8 string_arg;
};

struct audit_syscall {
  __u8 shape;
  __u8 id;          // the agent's
  __u8 detail_arg;  // in a plain call, a name
  __u8 padding;
  struct audit_path paths[2];
};

struct audit_process {
  __u64 started_ns;  // like every time here, since boot
  __u32 pid;
  __u32 tid;
  __u32 parent_pid;
  __u32 uid;
  __u32 euid;
  __u32 gid;
  __u32 login_uid;
  __u32 padding;
  char program[GATE_NAME_BYTES];
  char parent_program[GATE_NAME_BYTES];
};

// The texts that follow a record, in this order and without terminators.
enum audit_text {
  AUDIT_CGROUP_V2,
  AUDIT_CGROUP_V1,
  AUDIT_EXECUTABLE,
  AUDIT_COMMAND_LINE,
  AUDIT_STRING,
  AUDIT_DIRECTORY,  // empty if the string is absolute, or the directory cannot be spelt
  AUDIT_SECOND_STRING,
  AUDIT_SECOND_DIRECTORY,
  AUDIT_DETAIL,  // the file that was opened, a name, or the address as given
  AUDIT_TEXTS,
};

struct audit_record {
  __u64 time_ns;
  __s64 result;
  __u64 arguments[AUDIT_ARGUMENTS];
  struct audit_process process;
  struct gate_descriptor socket;  // the kernel's word for the peer, if `remote_port` is set
  __u16 text_bytes[AUDIT_TEXTS];
  __u8 id;
  __u8 command_line_cut;
  __u32 padding;
};

enum audit_cause { AUDIT_OVER_ALLOWANCE, AUDIT_RING_FULL, AUDIT_CAUSES };

struct audit_gap_key {
  __u64 account;
  __u32 descendants;
  __u32 cause;
};

struct audit_gap {
  __u64 count;
  __u64 first_ns;
  __u64 last_ns;
  struct audit_process process;
  char cgroups[2][GATE_CGROUP_BYTES];
};

// NOLINTEND(modernize-*)
