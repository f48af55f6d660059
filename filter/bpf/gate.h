// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// What the gate and the agent share: the syscall table, the plan, the ledger and the records.
#pragma once

#ifdef __bpf__
#include <vmlinux.h>
#else
#include <linux/types.h>
#endif

// NOLINTBEGIN(modernize-*): this header is C as well as C++.

enum {
  GATE_SYSCALLS = 512,
  GATE_SOCKETCALLS = 32,
  GATE_NO_ARG = 0xff,

  GATE_SLOTS = 4096,
  GATE_OVERFLOW_SLOT = 0,
  GATE_ACCOUNTS = 1 << 17,
  GATE_CHANNELS = 8,  // kind * 2 + direction
  GATE_DURATION_BUCKETS = 11,

  GATE_KEEP_ALL = 1 << 30,  // a probability of 1
  GATE_WEIGHT_ONE = 1 << 8,
  GATE_WINDOW_SHIFT = 26,  // allowances are per window of 2^26 ns, 67 ms
  // A process that has just turned quiet is still planned for as a flood. So that it stays whole,
  // its first calls in a window are sure to be kept, up to one part in so many of its allowance.
  GATE_SURE_CALLS = 16,
  GATE_SURE_SHARE = 8,
  GATE_ANNOUNCE_COST = 8,
  GATE_ANNOUNCE_EVERY_SECONDS = 300,

  GATE_NAME_BYTES = 16,
  GATE_CGROUP_BYTES = 512,
  GATE_TEXT_BYTES = 1024,  // the longest path or command line in a record
};

enum gate_scope { GATE_SCOPE_TREE, GATE_SCOPE_CGROUP, GATE_SCOPE_HOST };
enum gate_kind { GATE_FILE, GATE_NET, GATE_IPC, GATE_OTHER };
enum gate_role { GATE_ROLE_UNKNOWN, GATE_CLIENT, GATE_SERVER };

// The shapes up to GATE_TRANSFER move bytes.
enum gate_shape {
  GATE_UNMONITORED,
  GATE_READ,
  GATE_WRITE,
  GATE_TRANSFER,  // reads `fd_arg` and writes `second_fd_arg`
  GATE_SYNC,
  GATE_OPEN,  // returns a descriptor; `fd_arg` is the directory
  GATE_ACCEPT,
  GATE_CONNECT,
  GATE_CREATE,  // returns a descriptor of any other sort
  GATE_CLOSE,
  GATE_LIFECYCLE,
  GATE_SOCKETCALL,  // 32-bit only: the real call is in the first argument
};

// Where a call on an unconnected socket names its peer.
enum gate_peer { GATE_PEER_NONE, GATE_PEER_ADDRESS, GATE_PEER_MESSAGE, GATE_PEER_MESSAGES };

struct gate_syscall {
  __u8 shape;
  __u8 cost;  // to the agent, in plain calls
  __u8 fd_arg;
  __u8 second_fd_arg;
  __u8 peer;
  __u8 padding[3];
};

// ---- The plan: written by the agent, enforced by the gate.

struct gate_plan {
  // Calls per window for a process of weight one with no allowance of its own, scaled as weights
  // are.
  __u32 water_level;
  __u32 burst;  // calls per window, from all processes, before every allowance shrinks
};

// One per process, at pid % GATE_ACCOUNTS. Two processes that collide share a demand, which can
// only make the plan unfair to them: every kept call still carries its true probability.
struct gate_account {
  __u32 pid;  // whom the next three fields are for
  __u32 keep;
  __u32 allowance;  // calls per window; 0 follows the water level
  __u32 weight;
  __u32 window;
  __u32 window_offered;
  __u64 offered;
};

// ---- The ledger: exact totals per cgroup and program name.

struct gate_slot_key {
  __u64 cgroup_ids[2];  // v2, then the deepest of v1
  char program[GATE_NAME_BYTES];
};

struct gate_slot_label {
  struct gate_slot_key key;
  char cgroups[2][GATE_CGROUP_BYTES];  // a path too long to fit keeps its tail
};

struct gate_channel {
  __u64 bytes;
  __u64 nanoseconds;
  __u64 durations[GATE_DURATION_BUCKETS];  // their sum is the number of operations
  __u64 errors;
  __u64 padding[2];
};

enum gate_outcome { GATE_KEPT, GATE_SHED, GATE_LOST, GATE_OUTCOMES };

// A slot has one shard for each group of CPUs.
struct gate_shard {
  __u64 calls[GATE_OUTCOMES];
  __u64 syncs;
  __u64 sync_nanoseconds;
  __u64 opens;
  __u64 open_errors;
  __u64 accepted_connections;
  __u64 initiated_connections;
  __u64 cpu_nanoseconds;
  __u64 padding[6];
  struct gate_channel channels[GATE_CHANNELS];
};

// What the census says of each thread in scope.
struct gate_task {
  __u32 slot;
  __u32 generation;
  __u32 is_process;  // the first of its process's threads, which reports the memory
  __u32 resident_pages;
};

// ---- Records: written into Falco's rings, in order with its events.

enum gate_record_type { GATE_THREAD_RECORD = 0xff00, GATE_CALL_RECORD };

// Begins like Falco's event header, so that libscap merges both by time.
struct gate_record {
  __u64 ts;
  __u64 tid;
  __u32 len;
  __u16 type;
  __u16 cost;
  __u32 slot;
  __u32 generation;
};

// Precedes a thread's first kept call, and the first after it has changed. It is followed by the
// command line, the executable's path and the working directory.
struct gate_thread_record {
  struct gate_record header;
  __u64 process_start_ns;
  __u64 exec_id;
  __u32 pid;
  __u32 parent_pid;  // 0 if the parent is out of scope
  __u32 virtual_tid;
  __u32 virtual_pid;
  __u32 uid;
  __u32 gid;
  __u32 command_line_bytes;
  __u32 executable_bytes;
  __u32 directory_bytes;
  __u32 padding;
  char name[GATE_NAME_BYTES];
  char program[GATE_NAME_BYTES];
  char parent_name[GATE_NAME_BYTES];
};

struct gate_descriptor {
  __u64 inode;
  __s32 fd;    // negative if the call has none
  __u16 mode;  // 0 if the descriptor was gone when the call ended
  __u16 path_bytes;
  __u8 kind;
  __u8 role;
  __u8 ipv6;
  __u8 protocol;
  __u16 local_port;
  __u16 remote_port;
  __u8 local_address[16];
  __u8 remote_address[16];
};

// Precedes Falco's exit event of a kept call. It is followed by the descriptors' paths.
struct gate_call_record {
  struct gate_record header;
  __s64 result;  // for the `mmsg` calls, the bytes of all messages
  __u64 nanoseconds;
  __u32 keep;  // the probability that this call had
  __u32 shape;
  struct gate_descriptor descriptors[2];
};

// NOLINTEND(modernize-*)
