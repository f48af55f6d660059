#include "filter/gate.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fmt/core.h>
#include <gate.skel.h>
#include <libpman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "filter/nanoseconds.h"
#include "filter/probe.h"
#include "filter/protected_syscalls.h"
#include "filter/shared_memory.h"
#include "filter/syscalls.h"

namespace spillway {
namespace {

constexpr unsigned kMostShards = 8;

// A sponsor's purse for first calls fills this many times as fast as an allowance, and never more
// slowly than for the default one.
constexpr double kFirstCallsPerCall = 8;
constexpr double kLeastFirstCallsPerSecond = 8000;

void check(int result, const char* action) {
  if (result >= 0) return;
  throw std::runtime_error(fmt::format(
      "the kernel refused to {}: {}; Spillway needs Linux 6.1 or later, and log.level: debug "
      "shows the verifier's reasons",
      action, std::generic_category().message(-result)));
}

// Rounds up, so that nothing positive becomes zero.
std::uint32_t to_fixed(double value) {
  return static_cast<std::uint32_t>(std::clamp<double>(std::ceil(value), 1, GATE_KEEP_ALL));
}

void configure(gate_bpf::gate_bpf__rodata& constants, const Scope& scope) {
  constants.scope = scope.kind;
  constants.scope_pid = scope.pid;
  constants.scope_hierarchy = scope.cgroup_hierarchy;
  constants.scope_cgroup_id = scope.cgroup_id;
  constants.agent_pid = scope.includes_agent ? 0 : getpid();
  constants.ring_bytes = kRingBytes;
  constants.boot_time_ns = time_of_boot_ns();
  constants.shards_per_slot =
      std::min(std::bit_ceil(static_cast<unsigned>(libbpf_num_possible_cpus())), kMostShards);
  std::ranges::transform(kDurationBoundsSeconds, constants.duration_bounds_ns,
                         [](double seconds) { return std::llround(seconds * 1e9); });
  const SyscallTables tables = make_syscall_tables();
  std::ranges::copy(tables.native, constants.syscalls[0]);
  std::ranges::copy(tables.compat, constants.syscalls[1]);
  std::ranges::copy(tables.socketcall, constants.socketcalls);
}

void protect(gate_bpf::gate_bpf__rodata& constants, const Protection& protection) {
  const ProtectedTables tables = make_protected_tables(protection.sets);
  std::ranges::copy(tables.native, constants.audit_syscalls[0]);
  std::ranges::copy(tables.compat, constants.audit_syscalls[1]);
  constants.audit_opens = tables.opens;
  constants.audit_first_call_price_ns =
      std::llround(double{kSecondNs} / std::max(kFirstCallsPerCall * protection.calls_per_second,
                                                kLeastFirstCallsPerSecond));
}

void leave_out_audit(const gate_bpf& skeleton) {
  const auto& maps = skeleton.maps;
  for (bpf_map* map : {maps.audit_accounts, maps.audit_drafts, maps.audit_gaps, maps.audit_gaps_0,
                       maps.audit_gaps_1, maps.audit_ring}) {
    bpf_map__set_autocreate(map, false);
  }
  bpf_program__set_autoload(skeleton.progs.audit_exit, false);
  bpf_program__set_autoload(skeleton.progs.audit_fork, false);
}

void forward_to(const bpf_map* table, const char* falco_program) {
  const int key = 0;
  const int program =
      bpf_program__fd(bpf_object__find_program_by_name(pman_get_bpf_object(), falco_program));
  check(bpf_map_update_elem(bpf_map__fd(table), &key, &program, BPF_ANY), "link the gate to Falco");
}

void attach_program(const bpf_program* program, bpf_link*& link) {
  if (!bpf_program__autoload(program)) return;
  link = bpf_program__attach(program);
  check(link ? 0 : -errno, "attach the gate");
}

}  // namespace

void Gate::Destroy::operator()(gate_bpf* skeleton) const { gate_bpf__destroy(skeleton); }

Gate::Gate(const Scope& scope, bool sheds, const std::optional<Protection>& protection)
    : skeleton_(gate_bpf__open()) {
  check(skeleton_ ? 0 : -errno, "open the gate");
  const auto& maps = skeleton_->maps;
  const auto& programs = skeleton_->progs;
  configure(*skeleton_->rodata, scope);
  // Records and events are merged by time, so both must count from the same origin.
  pman_set_boot_time(boot_time_ns());

  const unsigned shards = skeleton_->rodata->shards_per_slot;
  bpf_map__set_max_entries(maps.shards, GATE_SLOTS * shards);
  check(bpf_map__reuse_fd(maps.rings,
                          bpf_object__find_map_fd_by_name(pman_get_bpf_object(), "ringbuf_maps")),
        "share Falco's rings");
  bpf_program__set_autoload(programs.gate_enter, sheds);
  bpf_program__set_autoload(programs.gate_exit, sheds);
  bpf_program__set_autoload(programs.pass_enter, !sheds);
  bpf_program__set_autoload(programs.pass_exit, !sheds);
  if (protection) {
    protect(*skeleton_->rodata, *protection);
  } else {
    leave_out_audit(*skeleton_);
  }
  check(gate_bpf__load(skeleton_.get()), "load the gate");

  forward_to(maps.falco_enter, "sys_enter");
  forward_to(maps.falco_exit, "sys_exit");
  forward_to(maps.falco_thread_exit, "sched_proc_exit");
  accounts_ = map_array<gate_account>(bpf_map__fd(maps.accounts), GATE_ACCOUNTS);
  ledger_ = std::make_unique<Ledger>(LedgerMaps{
      .shards = map_array<gate_shard>(bpf_map__fd(maps.shards), std::size_t{GATE_SLOTS} * shards),
      .shards_per_slot = shards,
      .generations = skeleton_->bss->slot_generations,
      .changed = skeleton_->bss->slot_changed,
      .labels_fd = bpf_map__fd(maps.labels),
      .slots_fd = bpf_map__fd(maps.slots),
      .free_slots_fd = bpf_map__fd(maps.free_slots)});
  if (!protection) return;
  audit_ring_ = std::make_unique<AuditRing>(
      AuditRing::Maps{.ring_fd = bpf_map__fd(maps.audit_ring),
                      .current_gaps_fd = bpf_map__fd(maps.audit_gaps),
                      .gaps_fds = {bpf_map__fd(maps.audit_gaps_0), bpf_map__fd(maps.audit_gaps_1)},
                      .nameless = skeleton_->bss->audit_nameless,
                      .price_ns = &skeleton_->bss->audit_price_ns});
  audit_ring_->set_allowance(protection->calls_per_second);
}

Gate::~Gate() = default;

std::vector<pid_t> Gate::attach() {
  const auto& programs = skeleton_->progs;
  auto& links = skeleton_->links;
  // Forks first, so that no child slips by; exits before enters, so that every call ends.
  attach_program(programs.gate_fork, links.gate_fork);
  attach_program(programs.audit_fork, links.audit_fork);
  attach_program(programs.audit_exit, links.audit_exit);
  attach_program(programs.gate_thread_exit, links.gate_thread_exit);
  attach_program(programs.gate_exit, links.gate_exit);
  attach_program(programs.pass_exit, links.pass_exit);
  attach_program(programs.gate_enter, links.gate_enter);
  attach_program(programs.pass_enter, links.pass_enter);
  attach_program(programs.gate_census, links.gate_census);
  attach_program(programs.gate_seed, links.gate_seed);
  seed();  // a second pass finds the children of whoever forked before the first reached them
  return seed();
}

std::vector<pid_t> Gate::seed() {
  const int listing = bpf_iter_create(bpf_link__fd(skeleton_->links.gate_seed));
  check(listing, "list the tasks in scope");
  std::vector<pid_t> threads;
  std::array<pid_t, 1024> batch{};
  for (ssize_t bytes = 0; (bytes = read(listing, batch.data(), sizeof(batch))) != 0;) {
    if (bytes < 0 && errno != EAGAIN && errno != EINTR) break;
    if (bytes > 0)
      threads.insert(threads.end(), batch.data(), batch.data() + bytes / sizeof(pid_t));
  }
  close(listing);
  return threads;
}

int Gate::open_census() const {
  return bpf_iter_create(bpf_link__fd(skeleton_->links.gate_census));
}

void Gate::detach() { gate_bpf__detach(skeleton_.get()); }

bool Gate::covers(pid_t pid) const {
  const int process = static_cast<int>(syscall(SYS_pidfd_open, pid, 0));
  if (process < 0) return false;
  std::vector<std::byte> entry(bpf_map__value_size(skeleton_->maps.threads));
  const bool known =
      bpf_map_lookup_elem(bpf_map__fd(skeleton_->maps.threads), &process, entry.data()) == 0;
  close(process);
  return known && entry.front() == std::byte{0};  // thread::outside
}

gate_account& Gate::account(pid_t pid) const { return accounts_.get()[pid % GATE_ACCOUNTS]; }

void Gate::set_water_level(double calls_per_window, double burst_calls) {
  store_shared(skeleton_->bss->plan.water_level,
               to_fixed(calls_per_window * double{GATE_WEIGHT_ONE}));
  store_shared(skeleton_->bss->plan.burst, to_fixed(burst_calls));
  store_shared(skeleton_->bss->brake.window, 0);
}

void Gate::set_plan(pid_t pid, const ProcessPlan& plan) {
  gate_account& entry = account(pid);
  store_shared(entry.keep, to_fixed((1 - plan.drop_probability) * double{GATE_KEEP_ALL}));
  store_shared(entry.allowance, plan.drop_probability > 0 ? to_fixed(plan.allowance_calls) : 0);
  store_shared(entry.weight, to_fixed(plan.weight * double{GATE_WEIGHT_ONE}));
  std::atomic_ref(entry.pid).store(pid, std::memory_order_release);
}

void Gate::clear_plan(pid_t pid) {
  gate_account& entry = account(pid);
  if (entry.pid == static_cast<__u32>(pid)) store_shared(entry.pid, 0);
}

std::uint64_t Gate::offered(pid_t pid) const { return load_shared(account(pid).offered); }

std::uint64_t Gate::offered_in_last_window(pid_t pid) const {
  return load_shared(account(pid).window_offered);
}

std::uint64_t Gate::admitted() const { return load_shared(skeleton_->bss->admitted_cost); }

std::uint64_t Gate::skipped_runs() const {
  std::uint64_t skipped = load_shared(skeleton_->bss->refused_entries);
  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, skeleton_->obj) {
    bpf_prog_info info{};
    __u32 bytes = sizeof(info);
    if (bpf_program__autoload(program) &&
        bpf_prog_get_info_by_fd(bpf_program__fd(program), &info, &bytes) == 0) {
      skipped += info.recursion_misses;
    }
  }
  return skipped;
}

std::uint64_t Gate::boot_time_ns() const { return skeleton_->rodata->boot_time_ns; }

std::uint64_t Gate::now_ns() const { return boot_time_ns() + clock_ns(CLOCK_BOOTTIME); }

}  // namespace spillway
