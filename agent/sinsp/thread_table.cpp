#include "agent/sinsp/thread_table.h"

#include <bit>

#include "agent/sinsp/descriptors.h"
#include "agent/sinsp/traced_thread.h"
#include "filter/bpf/gate.h"

namespace spillway {
namespace {

// Over all processes. libsinsp's own limit is per process, and a fork copies the table.
constexpr std::uint32_t kMostDescriptors = 500'000;
// Behind the gate a table is only a cache, which closes that were shed leave stale entries in.
constexpr std::size_t kMostCachedDescriptors = 4096;

Kind kind_of_descriptor(const sinsp_fdinfo* descriptor) {
  switch (descriptor ? descriptor->m_type : SCAP_FD_UNKNOWN) {
    case SCAP_FD_FILE:
    case SCAP_FD_FILE_V2:
    case SCAP_FD_DIRECTORY:
    case SCAP_FD_MEMFD:
      return Kind::kFile;
    case SCAP_FD_IPV4_SOCK:
    case SCAP_FD_IPV6_SOCK:
    case SCAP_FD_IPV4_SERVSOCK:
    case SCAP_FD_IPV6_SERVSOCK:
      return Kind::kNet;
    case SCAP_FD_FIFO:
    case SCAP_FD_UNIX_SOCK:
      return Kind::kIpc;
    default:
      return Kind::kOther;
  }
}

// libsinsp orders a connection's ends so that the destination is the server.
std::optional<Endpoint> server_of(const sinsp_fdinfo& socket) {
  const std::uint16_t port = socket.get_serverport();
  if (port == 0 || socket.is_role_none()) return std::nullopt;
  if (socket.is_ipv4_socket()) {
    const std::uint32_t address = socket.m_sockinfo.m_ipv4info.m_fields.m_dip;
    return Endpoint::from(std::bit_cast<std::array<std::uint8_t, 4>>(address), port,
                          socket.is_role_server());
  }
  const auto& address = socket.m_sockinfo.m_ipv6info.m_fields.m_dip.m_b;
  return Endpoint::from(std::bit_cast<std::array<std::uint8_t, 16>>(address), port,
                        socket.is_role_server());
}

std::shared_ptr<Totals> fresh_totals_of(const std::shared_ptr<Program>& program) {
  return {program, &program->fresh};
}

bool is_clone_exit(ppm_event_code type) {
  return type == PPME_SYSCALL_CLONE_20_X || type == PPME_SYSCALL_CLONE3_X ||
         type == PPME_SYSCALL_FORK_20_X || type == PPME_SYSCALL_VFORK_20_X;
}

bool renames(sinsp_evt& prctl) {
  return prctl.get_num_params() > 2 && prctl.get_syscall_return_value() == 0 &&
         prctl.get_param(1)->as<std::uint32_t>() == PPM_PR_SET_NAME;
}

}  // namespace

ThreadTable::ThreadTable(sinsp& inspector, Analyzer& analyzer)
    : inspector_(inspector), analyzer_(analyzer) {
  set_descriptor_count(0);
  stranger_.process = std::make_shared<FilteredProcess>();
  stranger_.totals = fresh_totals_of(analyzer.program({}));
}

TracedThread* ThreadTable::find(std::int64_t tid) {
  return TracedThread::from(inspector_.get_thread_ref(tid, false, true).get());
}

void ThreadTable::set_descriptor_count(std::size_t count) {
  descriptors_ = count;
  inspector_.m_max_fdtable_size = count < kMostDescriptors ? kMostDescriptors : 0;
}

void ThreadTable::count_descriptors() {
  std::size_t count = 0;
  inspector_.m_thread_manager->get_threads()->loop([&](const sinsp_threadinfo& thread) {
    count += thread.get_fdtable().size();
    return true;
  });
  set_descriptor_count(count);
}

// This counts too many, as it takes nothing off for an exit, so it is checked when it matters.
void ThreadTable::note_copied_descriptors(const TracedThread* child) {
  if (!child || descriptors_ >= kMostDescriptors) return;
  descriptors_ += child->get_fdtable().size();
  if (descriptors_ >= kMostDescriptors) count_descriptors();
}

void ThreadTable::note_missing_thread() {
  sinsp_thread_manager& threads = *inspector_.m_thread_manager;
  if (threads.get_thread_count() >= threads.get_max_thread_table_size()) {
    ++analyzer_.overflows().threads;
  }
}

void ThreadTable::note_missing_descriptor() {
  if (descriptors_ >= kMostDescriptors) ++analyzer_.overflows().descriptors;
}

void ThreadTable::set_priorities(Priorities priorities) {
  priorities_ = std::move(priorities);
  identify_again();
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the table that it refers to
void ThreadTable::identify_again() {
  inspector_.m_thread_manager->get_threads()->loop([](sinsp_threadinfo& thread) {
    TracedThread::from(&thread)->identified = false;
    return true;
  });
}

void ThreadTable::identify(TracedThread& leader) {
  if (!leader.process) leader.process = std::make_shared<Process>(Process{.pid = leader.m_pid});
  std::vector<std::string_view> cgroups;
  for (const auto& [controller, path] : leader.cgroups()) cgroups.push_back(path);
  const bool unknown = leader.m_pid < 0;
  ProgramKey key = analyzer_.identify(unknown ? "" : leader.m_comm, cgroups);
  leader.m_container_id = key.container_id;
  leader.process->program = analyzer_.program(std::move(key));
  leader.process->priority = priorities_.of(leader);
  leader.identified = true;
}

const std::shared_ptr<Process>& ThreadTable::process_of(TracedThread& thread) {
  TracedThread& leader = thread.leader();
  if (!leader.identified) identify(leader);
  if (!leader.process->active && on_activity_) on_activity_(leader.process);
  return leader.process;
}

void ThreadTable::expect_exit(const CallRecord& call, bool watching) {
  TracedThread* thread = find(static_cast<std::int64_t>(call->header.tid));
  if (!thread) return note_missing_thread();
  if (!thread->from_gate) return;
  process_of(*thread)->share.kept += call->header.cost;
  thread->call_weight = call.weight();
  if (sinsp_fdtable* cache = thread->get_fd_table();
      cache && cache->size() >= kMostCachedDescriptors) {
    cache->clear();
    cache->reset_cache();
  }
  if (watching && !repair_descriptors(*thread, call)) note_missing_descriptor();
}

void ThreadTable::show(sinsp_evt& event, double weight, CallWatcher& watcher) {
  TracedThread* thread = TracedThread::from(event.get_tinfo());
  const auto type = static_cast<ppm_event_code>(event.get_type());
  if (!thread || PPME_IS_ENTER(type) || !libsinsp::events::is_syscall_event(type)) return;
  if (is_clone_exit(type) && event.get_syscall_return_value() == 0) return;  // the child's
  const ProgramKey& program = process_of(*thread)->program->key;
  thread->m_container_id = program.container_id;
  watcher.observe(event, program, thread->from_gate ? thread->call_weight : weight);
}

FilteredThread& ThreadTable::thread(std::int64_t tid) {
  looking_up_ = tid;
  TracedThread* thread = TracedThread::from(inspector_.get_thread_ref(tid, true, false).get());
  looking_up_ = -1;
  if (!thread) {
    note_missing_thread();
    return stranger_;
  }
  const std::shared_ptr<Process>& process = process_of(*thread);
  FilteredThread& filtered = thread->filtered;
  if (filtered.totals.get() != &process->program->fresh ||
      filtered.process.get() != &process->share) {
    filtered.settle();
    for (FilteredThread::Stratum& calls : filtered.strata) calls.last_result.reset();
    filtered.totals = fresh_totals_of(process->program);
    filtered.process = {process, &process->share};
  }
  return filtered;
}

Kind ThreadTable::kind_of(std::int64_t tid, std::int64_t fd) {
  TracedThread* thread = find(tid);
  const sinsp_fdinfo* descriptor = thread ? thread->get_fd(fd) : nullptr;
  if (!descriptor) note_missing_descriptor();
  return kind_of_descriptor(descriptor);
}

void ThreadTable::add_sample(const LsFilter::KeptExit& call) {
  TracedThread* thread = find(call.tid);
  if (!thread || is_retry(call.result)) return;
  for (const Direction direction : kDirections) {
    const auto side = static_cast<std::size_t>(direction);
    const std::optional<Kind> kind = call.route[side];
    if (!kind) continue;
    Transfer transfer{.kind = *kind,
                      .direction = direction,
                      .bytes = static_cast<double>(std::max<std::int64_t>(call.result, 0)),
                      .weight = call.weight,
                      .is_operation = call.is_operation};
    const sinsp_fdinfo* descriptor = thread->get_fd(call.fds[side]);
    if (descriptor && kind_of_descriptor(descriptor) == kind) {
      if (kind == Kind::kFile && descriptor->m_name.starts_with('/')) {
        transfer.path = descriptor->m_name;
      }
      if (kind == Kind::kNet) transfer.endpoint = server_of(*descriptor);
    }
    process_of(*thread)->program->add_sample(transfer);
  }
}

void ThreadTable::follow(sinsp_evt& event) {
  TracedThread* thread = TracedThread::from(event.get_tinfo());
  if (!thread) return;
  const auto type = static_cast<ppm_event_code>(event.get_type());
  if (is_clone_exit(type) && thread->from_gate) {
    // The gate reports the exit only of a thread that it has announced, so this one would stay.
    const TracedThread* child = find(event.get_syscall_return_value());
    if (child && !child->from_gate) inspector_.remove_thread(child->m_tid);
  } else if (is_clone_exit(type)) {
    // The parent's return or the child's may have made the copy, whichever came first.
    const std::int64_t child = event.get_syscall_return_value();
    note_copied_descriptors(child == 0 ? thread : find(child));
  }
  switch (type) {
    case PPME_SYSCALL_PRCTL_X:  // libsinsp ignores PR_SET_NAME
      if (!renames(event)) break;
      thread->m_comm = event.get_param(2)->as<std::string>().substr(0, GATE_NAME_BYTES - 1);
      thread->identified = false;
      break;
    case PPME_SYSCALL_EXECVE_8_X:
    case PPME_SYSCALL_EXECVE_13_X:
    case PPME_SYSCALL_EXECVE_14_X:
    case PPME_SYSCALL_EXECVE_15_X:
    case PPME_SYSCALL_EXECVE_16_X:
    case PPME_SYSCALL_EXECVE_17_X:
    case PPME_SYSCALL_EXECVE_18_X:
    case PPME_SYSCALL_EXECVE_19_X:
    case PPME_SYSCALL_EXECVEAT_X:
      thread->identified = false;
      break;
    case PPME_PROCEXIT_E:
    case PPME_PROCEXIT_1_E:
      // libsinsp would wait for the next event, by when the id may be another thread's.
      thread->filtered.settle();
      inspector_.set_tid_to_remove(-1);
      event.set_tinfo(nullptr);
      inspector_.remove_thread(thread->m_tid);
      break;
    default:
      break;
  }
}

void ThreadTable::settle_threads() {
  stranger_.settle();
  std::vector<std::int64_t> strangers;
  inspector_.m_thread_manager->get_threads()->loop([&](sinsp_threadinfo& thread) {
    FilteredThread& filtered = TracedThread::from(&thread)->filtered;
    filtered.settle();
    if (thread.m_pid < 0 && !filtered.exit_type) strangers.push_back(thread.m_tid);
    return true;
  });
  // These stand for lookups that failed or were over budget. Their next call tries again.
  if (inspector_.is_live()) {
    for (const std::int64_t tid : strangers) inspector_.remove_thread(tid);
  }
  count_descriptors();
}

void ThreadTable::forget_silent_threads(std::uint64_t since_ns,
                                        const std::function<bool(pid_t)>& is_alive) {
  std::vector<std::int64_t> silent;
  inspector_.m_thread_manager->get_threads()->loop([&](const sinsp_threadinfo& thread) {
    const bool leads_others = thread.is_main_thread() && thread.get_num_not_leader_threads() > 0;
    if (thread.m_lastaccess_ts < since_ns && !leads_others &&
        !is_alive(static_cast<pid_t>(thread.m_tid))) {
      silent.push_back(thread.m_tid);
    }
    return true;
  });
  for (const std::int64_t tid : silent) inspector_.remove_thread(tid);
  count_descriptors();
}

}  // namespace spillway
