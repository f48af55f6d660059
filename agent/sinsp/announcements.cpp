#include "agent/sinsp/announcements.h"

#include <cstring>

#include "agent/sinsp/traced_thread.h"

namespace spillway {
namespace {

std::string name_of(const char* characters) {
  return {characters, strnlen(characters, GATE_NAME_BYTES)};
}

TracedThread* find(sinsp& inspector, std::int64_t tid) {
  return TracedThread::from(inspector.get_thread_ref(tid, false, true).get());
}

void remove_with_its_threads(sinsp& inspector, const TracedThread& thread) {
  std::vector<std::int64_t> tids{thread.m_tid};
  if (thread.is_main_thread() && thread.m_tginfo) {
    for (const auto& member : thread.m_tginfo->get_thread_list()) {
      if (const auto alive = member.lock()) tids.push_back(alive->m_tid);
    }
  }
  for (const std::int64_t tid : tids) inspector.remove_thread(tid);
}

// The entry for `tid`, made anew if the table has none or has an earlier owner of the id.
// A start time of 0 is unknown, and matches any. Null if the table is full.
TracedThread* entry_for(sinsp& inspector, std::int64_t tid, std::int64_t pid, std::int64_t parent,
                        std::uint64_t start_ns) {
  if (TracedThread* known = find(inspector, tid)) {
    const bool same_start =
        start_ns == 0 || known->process_start_ns == 0 || known->process_start_ns == start_ns;
    if (known->from_gate && known->m_pid == pid && same_start) return known;
    remove_with_its_threads(inspector, *known);
  }
  std::unique_ptr<sinsp_threadinfo> thread = inspector.build_threadinfo();
  TracedThread::from(thread.get())->from_gate = true;
  thread->m_tid = thread->m_vtid = tid;
  thread->m_pid = thread->m_vpid = pid;
  thread->m_ptid = parent;
  thread->m_reaper_tid = -1;
  // "Inverted" tells libsinsp not to replace the entry when the parent's clone returns.
  thread->m_flags = PPM_CL_ACTIVE | PPM_CL_CLONE_INVERTED;
  if (tid != pid) thread->m_flags |= PPM_CL_CLONE_THREAD | PPM_CL_CLONE_FILES;
  return TracedThread::from(inspector.m_thread_manager->add_thread(std::move(thread), false).get());
}

void describe(TracedThread& thread, const ThreadRecord& record, const SlotLabel& label) {
  const std::string_view command_line = record.command_line();
  const std::size_t first = std::min(command_line.find('\0'), command_line.size());
  const std::string_view arguments = command_line.substr(std::min(first + 1, command_line.size()));
  thread.m_exe = command_line.substr(0, first);
  thread.set_args(arguments.data(), arguments.size());
  thread.set_exepath(std::string(record.executable()));
  thread.set_cgroups({{"cpu", label.cgroups[0]}, {"memory", label.cgroups[1]}});
  thread.m_vpid = record->virtual_pid;
  thread.m_uid = record->uid;
  thread.m_gid = record->gid;
  thread.m_lastaccess_ts = record->header.ts;
  thread.process_start_ns = record->process_start_ns;
  thread.identified = false;
}

}  // namespace

void enter_announced_thread(sinsp& inspector, const ThreadRecord& record, const SlotLabel& label) {
  const std::int64_t parent_pid = record->parent_pid;
  if (TracedThread* parent =
          parent_pid ? entry_for(inspector, parent_pid, parent_pid, 0, 0) : nullptr) {
    parent->m_comm = name_of(record->parent_name);
    parent->m_lastaccess_ts = record->header.ts;
  }

  const std::int64_t pid = record->pid;
  const auto tid = static_cast<std::int64_t>(record->header.tid);
  if (const TracedThread* dead = find(inspector, pid); dead && dead->is_dead() && tid == pid) {
    remove_with_its_threads(inspector, *dead);  // another thread's exec took over its id
  }
  TracedThread* leader = entry_for(inspector, pid, pid, parent_pid, record->process_start_ns);
  if (!leader) return;
  describe(*leader, record, label);
  // It may have been entered as someone's parent, with no parent of its own.
  if (TracedThread* parent = find(inspector, parent_pid); parent && leader->m_ptid == 0) {
    parent->add_child(inspector.get_thread_ref(pid, false, true));
  }
  leader->m_comm = name_of(record->program);
  leader->m_vtid = record->virtual_pid;
  leader->set_cwd(std::string(record.directory()) + (record.directory().ends_with('/') ? "" : "/"));
  if (tid == pid) return;

  TracedThread* thread = entry_for(inspector, tid, pid, parent_pid, record->process_start_ns);
  if (!thread) return;
  describe(*thread, record, label);
  thread->m_comm = name_of(record->name);
  thread->m_vtid = record->virtual_tid;
}

}  // namespace spillway
