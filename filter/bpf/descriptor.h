// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// What a descriptor refers to, read from the kernel's own structures. Nothing here depends on
// having seen the open, dup or accept, which is what makes those calls safe to shed.
#pragma once

#include "filter/bpf/scope.h"

#include <bpf/bpf_endian.h>

enum {
  ANON_INODE_FS_MAGIC = 0x09041934,
  PID_FS_MAGIC = 0x50494446,
  SOCK_BINDPORT_LOCK = 8,
  MOST_MESSAGES = 1024,
};

// An accepted socket is told by the backlog that it inherits from its listener. These are the
// inodes of those whose listener had a backlog of zero.
struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, 16384);
  __type(key, __u64);
  __type(value, bool);
} accepted_without_backlog SEC(".maps");

static __always_inline struct sock* sock_of(struct file* file) {
  struct socket* socket = PEEK(file, private_data);
  return PEEK(socket, sk);
}

static __always_inline __u64 inode_number(struct file* file) {
  struct inode* inode = PEEK(file, f_inode);
  return PEEK(inode, i_ino);
}

static __always_inline enum gate_kind kind_of(struct file* file) {
  struct inode* inode = PEEK(file, f_inode);
  const __u32 type = PEEK(inode, i_mode) & S_IFMT;
  if (type == S_IFSOCK) {
    struct sock* sock = sock_of(file);
    const __u32 family = PEEK(sock, __sk_common.skc_family);
    if (family == AF_INET || family == AF_INET6) return GATE_NET;
    return family == AF_UNIX ? GATE_IPC : GATE_OTHER;
  }
  if (type == S_IFREG) {  // which newer kernels also claim of an eventfd
    struct super_block* filesystem = PEEK(inode, i_sb);
    const __u64 magic = PEEK(filesystem, s_magic);
    return magic == ANON_INODE_FS_MAGIC || magic == PID_FS_MAGIC ? GATE_OTHER : GATE_FILE;
  }
  if (type == S_IFIFO) return GATE_IPC;
  return type ? GATE_FILE : GATE_OTHER;
}

static __always_inline void look_up(struct open_file* open, const struct task_struct* task,
                                    __s32 fd) {
  struct file* file = file_of(task, fd);
  open->fd = fd;
  open->file = (__u64)file;
  open->kind = file ? kind_of(file) : GATE_OTHER;
}

static __always_inline void note_accepted(const struct task_struct* task, __s32 fd) {
  struct file* file = file_of(task, fd);
  struct sock* sock = sock_of(file);
  if (PEEK(sock, sk_max_ack_backlog)) return;
  const __u64 inode = inode_number(file);
  const bool yes = true;
  bpf_map_update_elem(&accepted_without_backlog, &inode, &yes, BPF_ANY);
}

static __always_inline void describe_socket(struct gate_descriptor* out, struct sock* sock) {
  out->ipv6 = PEEK(sock, __sk_common.skc_family) == AF_INET6;
  out->protocol = PEEK(sock, sk_protocol);
  out->local_port = PEEK(sock, __sk_common.skc_num);
  out->remote_port = bpf_ntohs(PEEK(sock, __sk_common.skc_dport));
  // A closed socket forgets the port in its hash key, but not the one that it sent from.
  struct inet_sock* inet = (struct inet_sock*)address_of(sock);
  if (!out->local_port) out->local_port = bpf_ntohs(BPF_CORE_READ(inet, inet_sport));
  if (!out->ipv6) {
    *(__u32*)out->local_address = PEEK(sock, __sk_common.skc_rcv_saddr);
    *(__u32*)out->remote_address = PEEK(sock, __sk_common.skc_daddr);
  } else if (bpf_core_field_exists(sock->__sk_common.skc_v6_daddr)) {
    struct sock* raw = (struct sock*)inet;
    bpf_core_read(out->local_address, 16, &raw->__sk_common.skc_v6_rcv_saddr);
    bpf_core_read(out->remote_address, 16, &raw->__sk_common.skc_v6_daddr);
  }

  bool server = false;
  if (PEEK(sock, sk_type) == SOCK_STREAM) {
    server = PEEK(sock, sk_max_ack_backlog) ||
             bpf_map_lookup_elem(&accepted_without_backlog, &out->inode);
  } else {  // bound to a port of its choosing, and open to any peer
    server = !out->remote_port &&
             (BPF_CORE_READ_BITFIELD_PROBED((struct sock*)inet, sk_userlocks) & SOCK_BINDPORT_LOCK);
  }
  out->role = server ? GATE_SERVER : GATE_CLIENT;
}

// Appends a file's path at `text`. A descriptor that changed during the call stays undescribed.
static __noinline void describe(struct gate_descriptor* out, const struct open_file* open,
                                const struct task_struct* task, struct walk* walk, char* text) {
  *out = (struct gate_descriptor){.inode = open->inode, .fd = open->fd, .kind = open->kind};
  struct file* file = (struct file*)open->file;
  if (!file || (__u64)file_of(task, open->fd) != open->file || inode_number(file) != open->inode) {
    return;
  }
  struct inode* inode = PEEK(file, f_inode);
  out->mode = PEEK(inode, i_mode);
  if (open->kind == GATE_NET) {
    describe_socket(out, sock_of(file));
  } else if (open->kind == GATE_FILE) {
    out->path_bytes = spell_path(walk, task, (__u64)PEEK(file, f_path.mnt),
                                 (__u64)PEEK(file, f_path.dentry), text);
  }
}

// A datagram's peer is in the call's arguments if they name one, and else in the socket.
static __noinline void describe_peer(struct gate_descriptor* out, const struct thread* thread,
                                     const struct pt_regs* regs, long messages) {
  const __u8 where = thread->syscall.peer;
  if (out->role != GATE_CLIENT || out->protocol == IPPROTO_TCP || where == GATE_PEER_NONE) return;
  if (where == GATE_PEER_MESSAGES && messages != 1) return;  // they may have several peers

  __u64 address = argument(regs, thread->abi, where == GATE_PEER_ADDRESS ? 4 : 1);
  if (where != GATE_PEER_ADDRESS) bpf_probe_read_user(&address, sizeof(address), (void*)address);
  if (thread->abi != ABI_64) address = (__u32)address;
  struct {
    __u16 family;
    __u16 port;
    __u32 v4;
    __u32 v6[4];
  } peer = {};
  if (bpf_probe_read_user(&peer, out->ipv6 ? 24 : 8, (void*)address)) return;
  if (peer.family != (out->ipv6 ? AF_INET6 : AF_INET)) return;
  out->remote_port = bpf_ntohs(peer.port);
  if (out->ipv6) {
    __builtin_memcpy(out->remote_address, peer.v6, sizeof(peer.v6));
  } else {
    *(__u32*)out->remote_address = peer.v4;
  }
}

struct message_sum {
  const char* length;
  __u64 stride;
  __u64 bytes;
};

static long add_message(__u32 index, struct message_sum* sum) {
  __u32 bytes = 0;
  bpf_probe_read_user(&bytes, sizeof(bytes), sum->length + index * sum->stride);
  sum->bytes += bytes;
  return 0;
}

// sendmmsg and recvmmsg return a count, and leave each length after its message's header.
static __noinline long bytes_in_messages(const struct pt_regs* regs, enum abi abi, __u32 count) {
  const __u64 vector = argument(regs, abi, 1);
  struct message_sum sum = {(const char*)vector + 56, 64, 0};
  if (abi != ABI_64) sum = (struct message_sum){(const char*)(__u64)(__u32)vector + 28, 32, 0};
  // Hides the zero. Linux 6.12 would follow the sum's growing bound through every step, and verify
  // the rest of the program once for each.
  const __u64 zero = 0;
  bpf_probe_read_kernel(&sum.bytes, sizeof(sum.bytes), &zero);
  bpf_loop(at_most(count, MOST_MESSAGES), add_message, &sum, 0);
  return (long)sum.bytes;
}
