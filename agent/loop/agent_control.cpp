// The agent's side of Control: what API clients ask for, done between two ticks.

#include <spdlog/spdlog.h>

#include <algorithm>

#include "agent/loop/agent.h"
#include "agent/system/text.h"

namespace spillway {

std::shared_ptr<const Snapshot> Agent::latest() { return publisher_.latest(); }

bool Agent::is_alive() { return publisher_.is_alive(Clock::now()); }

void Agent::watch_snapshots(std::weak_ptr<SnapshotSink> sink) { publisher_.watch(std::move(sink)); }

std::optional<v1::ChallengeResponse> Agent::challenge(const v1::ChallengeRequest& request) {
  return audit_ ? std::optional(audit_->answer(request)) : std::nullopt;
}

Settings Agent::settings() {
  return mailbox_.call([this] { return settings_; });
}

Settings Agent::change(std::vector<Override> changes) {
  return mailbox_.call([this, changes = std::move(changes)] {
    Settings wanted = settings_;
    for (const Override& change : changes) {
      apply_override(change, sources_.cpu_count, wanted);
      if (applies_while_running(change.key)) continue;
      throw SettingsError(fmt::format(
          "{} cannot change while the agent runs; put it in the file and restart", change.key));
    }
    apply(wanted);
    choose_scheduling();
    publish();
    for (const Override& change : changes) {
      spdlog::info("{} set to {} until the next reload", change.key, printable(change.value));
    }
    return settings_;
  });
}

PlanView Agent::plan() {
  PlanView view = mailbox_.call([this] {
    PlanView current{load_.target_calls_per_second(), planner_.water_level(), {}};
    for (const Planner::Tracked& entry : planner_.tracked()) {
      const Process& process = *entry.process;
      const ProgramKey& key = process.program->key;
      current.processes.push_back({process.pid, key.name, key.container_id, process.priority,
                                   entry.calls_per_second, process.share.drop_probability});
    }
    return current;
  });
  std::ranges::sort(view.processes, std::greater(), &PlanView::Entry::calls_per_second);
  return view;
}

void Agent::watch_events(std::string filter, std::weak_ptr<EventSink> sink) {
  mailbox_.call([this, filter = std::move(filter), sink = std::move(sink)] {
    inspector_.calls().add_stream(filter, sink);
  });
}

}  // namespace spillway
