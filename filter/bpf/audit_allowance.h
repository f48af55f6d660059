// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Who pays for a protected call. docs/audit.md gives the rule.
//
// A purse fills with time, and a call takes a price out of it. It is kept as the moment at which it
// was empty, so paying is one addition. A process is born with empty purses, so a fork makes no
// money: the young live on their sponsor's.
#pragma once

#include "filter/bpf/audit_record.h"

#define SECOND_NS 1000000000LL
#define PURSE_NS (20 * SECOND_NS)
#define DEEP_PURSE_NS (120 * SECOND_NS)
#define SPONSOR_AGE_NS SECOND_NS
#define MOST_DEBT_NS (5 * SECOND_NS)

enum {
  FIRST_CALLS = 64,
  // A process's k-th first call must leave k times this many in the purse. When the purse runs low,
  // every child therefore gets fewer, rather than some getting none.
  FIRST_CALL_RESERVE = 16,
  SPONSORS = 3,      // a process's own, and those above it
  TALLY_SHIFT = 30,  // a tally is for about a second
};

const volatile __s64 audit_first_call_price_ns;
__s64 audit_price_ns;  // the agent raises it while the trail costs too much

struct tally {
  __u32 window;
  __u32 count;
};

struct audit_account {
  __u64 sponsor;  // 0 for a process that the gate did not see born, which is its own
  __s64 own;
  __s64 first_calls;  // these two purses are for those whom it sponsors
  __s64 further_calls;
  __s64 borrowed_ns;
  __s64 first_calls_made;
  __s64 in_disgrace_until_ns;  // for having sponsored a flooder
  struct tally crowding_records;
  struct tally named_gaps;
  struct audit_process process;  // as of its last fork as a sponsor
};

// An account outlives its process, whose orphans may still draw on it. One that is evicted has
// long been idle, and comes back full.
struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, 32768);
  __type(key, __u64);
  __type(value, struct audit_account);
} audit_accounts SEC(".maps");

// Even an exec by another thread keeps both.
static __always_inline __u64 account_id(const struct task_struct* task) {
  return task->group_leader->start_boottime << 22 | task->tgid;
}

static __noinline void open_account(__u64 id, __u64 sponsor, __s64 empty_at_ns) {
  const struct audit_account account = {sponsor, empty_at_ns, empty_at_ns, empty_at_ns};
  bpf_map_update_elem(&audit_accounts, &id, &account, BPF_NOEXIST);
}

static __always_inline struct audit_account* find_account(__u64 id) {
  return bpf_map_lookup_elem(&audit_accounts, &id);
}

static __always_inline struct audit_account* find_or_open_account(__u64 id) {
  struct audit_account* account = find_account(id);
  if (account) return account;
  open_account(id, 0, -DEEP_PURSE_NS);
  return find_account(id);
}

// A young parent passes its own sponsor on, so that forking twice escapes nothing.
static __always_inline void sponsor_child(struct task_struct* parent, struct task_struct* child) {
  struct audit_account* account = find_or_open_account(account_id(parent));
  if (!account) return;
  const __s64 now_ns = (__s64)bpf_ktime_get_boot_ns();
  __u64 sponsor = account->sponsor;
  if (!sponsor || now_ns - (__s64)parent->group_leader->start_boottime >= SPONSOR_AGE_NS) {
    sponsor = account_id(parent);
    describe_process(&account->process, parent);
  }
  open_account(account_id(child), sponsor, now_ns);
}

// CPUs that race here can overdraw a purse by a call each, which it then has to earn back.
static __always_inline bool pay(__s64* empty_at_ns, __s64 depth_ns, __s64 now_ns, __s64 price_ns,
                                __s64 reserve_ns) {
  if (now_ns - *empty_at_ns > depth_ns) *empty_at_ns = now_ns - depth_ns;
  if (now_ns - *empty_at_ns < price_ns + reserve_ns) return false;
  __sync_fetch_and_add(empty_at_ns, price_ns);
  return true;
}

static __always_inline bool count_up_to(struct tally* tally, __u32 most, __u64 now_ns) {
  const __u32 window = now_ns >> TALLY_SHIFT;
  if (tally->window != window) *tally = (struct tally){.window = window};
  if (tally->count >= most) return false;
  ++tally->count;
  return true;
}

static __always_inline bool pay_first_call(struct audit_account* account,
                                           struct audit_account* sponsor, __s64 now_ns) {
  const __s64 made = account->first_calls_made;
  const __s64 price_ns = audit_first_call_price_ns;
  const __s64 reserve_ns = made * FIRST_CALL_RESERVE * price_ns;
  if (made >= FIRST_CALLS || !pay(&sponsor->first_calls, PURSE_NS, now_ns, price_ns, reserve_ns)) {
    return false;
  }
  account->first_calls_made = made + 1;
  return true;
}

// A process leaves in a purse as much as it has borrowed, up to half, so that others find some.
static __always_inline bool borrow(struct audit_account* account, struct audit_account* sponsor,
                                   __s64 now_ns, __s64 price_ns) {
  __s64 reserve_ns = account->borrowed_ns;
  for (int i = 0; sponsor && i < SPONSORS; ++i) {
    if (pay(&sponsor->further_calls, DEEP_PURSE_NS, now_ns, price_ns, reserve_ns)) {
      if (account->borrowed_ns < DEEP_PURSE_NS / 2) account->borrowed_ns += price_ns;
      return true;
    }
    // Or flooder after flooder would halve the purses above too.
    if (now_ns < sponsor->in_disgrace_until_ns) reserve_ns = DEEP_PURSE_NS / 2;
    sponsor = find_account(sponsor->sponsor);
  }
  return false;
}

static __noinline bool afford(struct audit_account* account, struct audit_account* sponsor,
                              __s64 now_ns) {
  const __s64 price_ns = audit_price_ns;
  if (now_ns - account->own > PURSE_NS) account->borrowed_ns = 0;
  if (pay(&account->own, PURSE_NS, now_ns, price_ns, 0) ||
      pay_first_call(account, sponsor, now_ns) || borrow(account, sponsor, now_ns, price_ns)) {
    return true;
  }
  // A refused call is charged all the same. So whoever stays above the allowance stays in debt and
  // earns nothing, and all such flooders of one sponsor share what the sponsor earns.
  if (account->own < now_ns + MOST_DEBT_NS) account->own += price_ns;
  account->borrowed_ns = DEEP_PURSE_NS / 2;
  sponsor->in_disgrace_until_ns = now_ns + PURSE_NS;
  return false;
}
