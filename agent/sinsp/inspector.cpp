#include "agent/sinsp/inspector.h"

#include <libscap/linux/scap_linux_platform.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <stdexcept>
#include <utility>

#include "agent/capture/errors.h"
#include "agent/sinsp/announcements.h"
#include "agent/sinsp/capture_feed.h"
#include "agent/sinsp/container_records.h"
#include "agent/sinsp/traced_thread.h"
#include "agent/system/text.h"
#include "filter/probe.h"
#include "filter/syscalls.h"

namespace spillway {
namespace {

constexpr int kLookupsPerBudget = 16;  // each reads a dozen files in /proc
constexpr std::uint32_t kMostThreads = 131072;

// libscap logs why it failed, and then reports only that it did.
std::string last_logged_error;

void log_from_libs(std::string&& message, sinsp_logger::severity severity) {
  spdlog::debug("libs: {}", printable(message));
  if (severity <= sinsp_logger::SEV_ERROR) last_logged_error = std::move(message);
}

libsinsp::events::set<ppm_sc_code> codes_of_interest() {
  libsinsp::events::set<ppm_sc_code> codes{PPM_SC_SCHED_PROCESS_EXIT};
  for (const MonitoredSyscall& syscall : monitored_syscalls()) {
    codes.insert(scap_native_id_to_ppm_sc(syscall.number));
  }
  return codes;
}

// libscap completes an old exit event from its thread's last enter, and fails if that was another
// call's. So it is whenever the probe lost the events in between, and the rest is sound.
bool lost_its_enter(std::string_view error) { return error.starts_with("The enter event for"); }

[[noreturn]] void fail_to_parse(std::string_view why) {
  // libsinsp would quote all of the JSON, which has the container's environment.
  if (why.starts_with("Invalid JSON")) why = "its container is described in invalid JSON";
  throw CaptureDamage(fmt::format("an event cannot be parsed ({})", printable(why)));
}

}  // namespace

class Inspector::ThreadFactory : public libsinsp::event_processor {
  void on_capture_start() override {}
  void process_event(sinsp_evt* /*event*/, libsinsp::event_return /*result*/) override {}
  std::unique_ptr<sinsp_threadinfo> build_threadinfo(sinsp* inspector) override {
    return std::make_unique<TracedThread>(inspector);
  }
};

Inspector::Inspector(Analyzer& analyzer)
    : factory_(std::make_unique<ThreadFactory>()),
      sinsp_(std::make_unique<sinsp>()),
      filters_(std::make_unique<FilterCompiler>(*sinsp_)),
      calls_(*filters_),
      threads_(std::make_unique<ThreadTable>(*sinsp_, analyzer)) {
  sinsp_->register_external_event_processor(*factory_);
  sinsp_->set_log_callback(log_from_libs);
  libsinsp_logger()->disable_timestamps();
  sinsp_->set_min_log_severity(sinsp_logger::SEV_WARNING);
  // The engines would dial the runtimes' sockets, even for a capture.
  sinsp_->set_container_engine_mask(0);
  sinsp_->set_auto_containers_purging(false);
  sinsp_->set_auto_usergroups_purging(false);
  sinsp_->m_thread_manager->set_max_thread_table_size(kMostThreads);
}

Inspector::~Inspector() { scap_linux_set_proc_guard(nullptr, nullptr); }

void Inspector::open_probe(const std::string& host_root, unsigned most_rings) {
  // libscap takes the root from the environment, and no thread has started yet.
  setenv("HOST_ROOT", host_root == "/" ? "" : host_root.c_str(), 1);
  const auto cpus = static_cast<unsigned>(sysconf(_SC_NPROCESSORS_CONF));
  try {
    sinsp_->open_modern_bpf(kRingBytes, (cpus + most_rings - 1) / most_rings, false,
                            codes_of_interest());
    sinsp_->set_snaplen(0);
    sinsp_->start_capture();
  } catch (const sinsp_exception& error) {
    throw std::runtime_error(printable(
        fmt::format("the kernel refused Falco's probe: {}; Spillway needs Linux 6.1 or later, and "
                    "log.level: debug shows the verifier's reasons",
                    last_logged_error.empty() ? error.what() : last_logged_error)));
  }
  // The host's users are loaded now. A container's would come from files that it controls.
  sinsp_->set_import_users(false);
  // libsinsp's own purge asks /proc about ids that may have passed to processes out of scope.
  sinsp_->m_thread_manager->set_last_flush_time_ns(std::numeric_limits<std::int64_t>::max());
}

void Inspector::open_capture(CaptureReader& reader) {
  sinsp_->set_import_users(true);
  try {
    feed_ = std::make_unique<CaptureFeed>(*sinsp_, reader);
  } catch (const sinsp_exception& error) {
    throw std::runtime_error(printable(error.what()));
  }
}

void Inspector::tap(EventFilter& filter) {
  tap_.reset();
  tap_ = std::make_unique<EngineTap>(sinsp_->get_scap_handle(), filter);
}

void Inspector::import_threads(const std::vector<pid_t>& tids,
                               std::function<bool(pid_t)> in_scope) {
  scap_linux_set_proc_guard(
      [](void* self, std::int64_t tid) {
        return static_cast<Inspector*>(self)->may_read_proc(tid);
      },
      this);
  importing_ = tids;
  std::ranges::sort(importing_);
  sinsp_->refresh_proc_list();
  sinsp_->m_thread_manager->create_thread_dependencies_after_proc_scan();
  sinsp_->m_thread_manager->fix_sockets_coming_from_proc();
  importing_ = {};
  in_scope_ = std::move(in_scope);
  renew_lookup_budget();
}

bool Inspector::may_read_proc(std::int64_t tid) {
  if (!in_scope_) return std::ranges::binary_search(importing_, tid);
  if (lookups_left_ == 0) return false;
  if (tid != threads_->thread_being_looked_up() && !in_scope_(static_cast<pid_t>(tid)))
    return false;
  --lookups_left_;
  return true;
}

void Inspector::renew_lookup_budget() { lookups_left_ = kLookupsPerBudget; }

void Inspector::announce(const ThreadRecord& record, const SlotLabel& label) {
  enter_announced_thread(*sinsp_, record, label);
}

void Inspector::add_container(const ContainerInfo& container) {
  add_container_record(*sinsp_, container);
}

void Inspector::remove_container(const std::string& id) { remove_container_record(*sinsp_, id); }

std::optional<ContainerInfo> Inspector::find_container(const std::string& id) {
  return find_container_record(*sinsp_, id);
}

void Inspector::set_sampling_ratio(std::uint32_t ratio) {
  if (ratio > 1) {
    sinsp_->start_dropping_mode(ratio);
  } else {
    sinsp_->stop_dropping_mode();
  }
}

Inspector::Step Inspector::step() {
  sinsp_evt* event = nullptr;
  std::int32_t status = SCAP_FAILURE;
  try {
    status = sinsp_->next(&event);
    if (status == SCAP_SUCCESS) {
      threads_->follow(*event);
      if (calls_.is_watching()) threads_->show(*event, tap_->filter().weight(), calls_);
    }
  } catch (const sinsp_exception& error) {
    if (feed_) fail_to_parse(error.what());
    // One event that libsinsp cannot parse must not stop the agent. The call is counted already.
    const bool first = ++unparsed_events_ == 1;
    spdlog::log(first ? spdlog::level::warn : spdlog::level::debug, "libsinsp skipped an event: {}",
                printable(error.what()));
    return Step::kSkipped;
  } catch (const std::out_of_range&) {
    if (feed_) fail_to_parse("it lacks a parameter");
    throw;
  } catch (const Json::Exception& error) {
    if (feed_) fail_to_parse(error.what());
    throw;
  }
  switch (status) {
    case SCAP_SUCCESS:
      return Step::kParsed;
    case SCAP_FILTERED_EVENT:
      return Step::kSkipped;
    case SCAP_TIMEOUT:
      return Step::kEmpty;
    case SCAP_EOF:
      if (feed_) feed_->check_end();
      return Step::kEnd;
    default:
      if (feed_ && lost_its_enter(sinsp_->getlasterr())) return Step::kSkipped;
      if (feed_) fail_to_parse(sinsp_->getlasterr());
      throw std::runtime_error(printable(sinsp_->getlasterr()));
  }
}

}  // namespace spillway
