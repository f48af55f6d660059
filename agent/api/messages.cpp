#include "agent/api/messages.h"

#include <algorithm>
#include <cmath>

#include "agent/system/text.h"

namespace spillway {
namespace {

std::uint64_t whole(double value) { return std::llround(std::max(value, 0.0)); }

void fill(const CallCounts& calls, v1::Calls& out) {
  out.set_offered(calls.offered());
  out.set_kept(calls.kept);
  out.set_shed(calls.shed);
  out.set_lost(calls.lost);
}

void fill(const Estimate& estimate, v1::Estimate& out) {
  out.set_bytes(whole(estimate.bytes));
  out.set_standard_error(estimate.standard_error);
  out.set_operations(whole(estimate.operations));
  out.set_samples(estimate.samples);
}

void fill(const AuditCounts& audit, v1::AuditStatus& out) {
  out.set_recorded(audit.recorded);
  out.set_withheld(audit.withheld);
  out.set_lost(audit.lost);
  out.set_blocks(audit.blocks);
  out.set_write_failures(audit.write_failures);
  out.set_calls_per_second(audit.calls_per_second);
  out.set_cpu_seconds(audit.cpu_seconds);
}

void add_io(const Totals& totals, v1::Program& out) {
  for (const Kind kind : kKinds) {
    for (const Direction direction : kDirections) {
      const IoTotals& used = totals.io(kind, direction);
      if (used.bytes == 0 && used.operations == 0 && used.errors == 0) continue;
      v1::Io& io = *out.add_io();
      io.set_kind(std::string(to_string(kind)));
      io.set_direction(std::string(to_string(direction)));
      io.set_bytes(whole(used.bytes));
      io.set_operations(whole(used.operations));
      io.set_errors(whole(used.errors));
      io.set_seconds(used.seconds);
    }
  }
}

void fill(const ProgramSnapshot& program, v1::Program& out) {
  out.set_program(program.program);
  out.set_container_id(program.container_id);
  fill(program.totals.calls, *out.mutable_calls());
  out.set_drop_probability(program.drop_probability);
  add_io(program.totals, out);
  for (const FileDetail& detail : program.files) {
    v1::File& file = *out.add_files();
    file.set_path(detail.path);
    file.set_direction(std::string(to_string(detail.direction)));
    fill(detail.estimate, *file.mutable_estimate());
  }
  for (const ConnectionDetail& detail : program.connections) {
    v1::Connection& connection = *out.add_connections();
    connection.set_role(detail.role);
    connection.set_server_address(detail.server_address);
    connection.set_server_port(detail.server_port);
    connection.set_direction(std::string(to_string(detail.direction)));
    fill(detail.estimate, *connection.mutable_estimate());
  }
}

}  // namespace

void fill(const Snapshot& snapshot, v1::Status& out) {
  const AgentSnapshot& agent = snapshot.agent;
  out.set_version(agent.version);
  out.set_scope(repair_utf8(agent.scope));
  out.set_shedding(agent.shedding);
  out.set_policy(repair_utf8(agent.policy));
  out.set_set_point_cores(agent.set_point_cores);
  out.set_used_cores(agent.used_cores);
  out.set_target_calls_per_second(agent.target_calls_per_second);
  out.set_saturated(agent.saturated);
  out.set_saturated_seconds(agent.saturated_seconds);
  out.set_uptime_seconds(agent.wall_seconds);
  out.set_cpu_seconds(agent.cpu_seconds);
  out.set_probe_cpu_seconds(agent.probe_cpu_seconds);
  out.set_resident_memory_bytes(agent.resident_memory_bytes);
  fill(snapshot.host.calls, *out.mutable_calls());
  out.set_last_reload_successful(agent.last_reload_successful);
  out.set_policy_fallbacks(agent.policy_fallbacks);
  if (agent.audit) fill(*agent.audit, *out.mutable_audit());
}

void fill(const Snapshot& snapshot, v1::Sample& out) {
  fill(snapshot, *out.mutable_status());
  for (const ProgramSnapshot& program : snapshot.programs) fill(program, *out.add_programs());
}

void fill(const Settings& settings, v1::Settings& out) {
  out.set_set_point_cores(settings.set_point_cores);
  out.set_policy(repair_utf8(settings.policy));
  for (const PriorityRule& rule : settings.priorities) {
    v1::PriorityRule& added = *out.add_priorities();
    added.set_when(repair_utf8(rule.when.expression));
    added.set_priority(rule.priority);
  }
  out.set_yaml(repair_utf8(to_yaml(settings)));
}

void fill(const PlanView& plan, v1::Plan& out) {
  out.set_target_calls_per_second(plan.target_calls_per_second);
  out.set_water_level_calls_per_second(plan.water_level);
  for (const PlanView::Entry& entry : plan.processes) {
    v1::ProcessPlan& process = *out.add_processes();
    process.set_pid(entry.pid);
    process.set_program(repair_utf8(entry.program));
    process.set_container_id(entry.container_id);
    process.set_priority(entry.priority);
    process.set_offered_calls_per_second(entry.calls_per_second);
    process.set_drop_probability(entry.drop_probability);
  }
}

void fill(const std::vector<KeptEvent>& events, v1::Events& out) {
  for (const KeptEvent& kept : events) {
    v1::Event& event = *out.add_events();
    event.set_time_unix_nano(kept.time_ns);
    event.set_syscall(kept.syscall);
    event.set_program(kept.program);
    event.set_container_id(kept.container_id);
    event.set_pid(kept.pid);
    event.set_tid(kept.tid);
    event.set_target(kept.target);
    event.set_result(kept.result);
    event.set_seconds(kept.seconds);
    event.set_weight(kept.weight);
  }
}

}  // namespace spillway
