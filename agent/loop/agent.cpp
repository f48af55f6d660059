#include "agent/loop/agent.h"

#include <spdlog/spdlog.h>
#include <sys/utsname.h>

#include <cstdlib>

#include "agent/loop/kernel_pipeline.h"
#include "agent/loop/settings_loading.h"
#include "agent/loop/userspace_pipeline.h"
#include "agent/sysdig/report_filter.h"
#include "agent/system/cpu_quota.h"
#include "agent/system/every.h"
#include "agent/system/requirements.h"
#include "agent/system/scheduling.h"
#include "agent/system/text.h"
#include "agent/system/usage.h"

namespace spillway {
namespace {

using namespace std::chrono_literals;

// The gate lets little through, so CPUs can share rings. Fewer rings are quicker to merge.
constexpr unsigned kMostRingsBehindGate = 4;
constexpr unsigned kMostRings = 64;

// Up to here, a tick is too short to hold up other work even at real-time priority.
constexpr double kMostRealTimeCores = 0.1;

constexpr double kCensusShare = 0.1;  // of a tick's CPU, while one is under way

std::optional<FileWatcher> watch(const std::optional<std::string>& file) {
  return file ? std::optional<FileWatcher>(*file) : std::nullopt;
}

// In a pod, the kernel's name for the host is the pod's.
std::string hostname_from(const std::map<std::string, std::string>& environment) {
  const auto given = environment.find("SPILLWAY_HOSTNAME");
  if (given != environment.end() && !given->second.empty()) return repair_utf8(given->second);
  utsname system{};
  uname(&system);
  return repair_utf8(system.nodename);
}

std::optional<Protection> protection_for(const AuditSettings& audit) {
  if (audit.directory.empty()) return std::nullopt;
  return Protection{audit.calls, static_cast<double>(audit.calls_per_second)};
}

v1::AuditStart start_record(const AgentSnapshot& agent, const AuditSettings& audit) {
  v1::AuditStart start;
  start.set_version(agent.version);
  start.set_hostname(agent.hostname);
  start.set_scope(agent.scope);
  start.mutable_calls()->Add(audit.calls.begin(), audit.calls.end());
  return start;
}

}  // namespace

Agent::Agent(SettingsSources sources, const ScopeRequest& scope, LaterFiles files)
    : sources_(std::move(sources)),
      watcher_(watch(sources_.file)),
      settings_(read_settings(sources_)),
      analyzer_(SysdigMetrics::remaining_room(settings_)),
      inspector_(analyzer_),
      planner_(nullptr),
      load_({settings_.set_point_cores, settings_.shedding == SheddingMode::kKernel}) {
  apply(settings_);
  inspector_.calls().add_metrics(settings_.custom_metrics, analyzer_);
  const std::string api_address =
      settings_.grpc.listen.value_or(std::string(scope.host ? kDefaultGrpcAddress : "off"));
  if (api_address != "off") check_api_address(api_address, settings_.grpc.tls);
  if (settings_.sysdig) {
    check_web_security(settings_.sysdig->web);
    sysdig_metrics_.emplace(settings_);
  }
  check_probe_requirements();
  check_host_root(settings_.host_root);
  subject_.emplace(scope, settings_.host_root);

  const bool in_kernel = settings_.shedding == SheddingMode::kKernel;
  inspector_.open_probe(settings_.host_root, in_kernel ? kMostRingsBehindGate : kMostRings);
  probe_cost_ = measure_probe_cost(in_kernel);
  spdlog::debug("the probe adds {:.0f} ns to a kept call and {:.0f} ns to a shed one",
                probe_cost_.kept_call_seconds * 1e9, probe_cost_.shed_call_seconds * 1e9);
  const std::optional<Protection> protection = protection_for(settings_.audit);
  gate_.emplace(subject_->scope(), in_kernel, protection);
  if (protection) {
    audit_.emplace(settings_.audit, start_record(describe(), settings_.audit), gate_->audit_ring());
    audit_->set_set_point(settings_.set_point_cores);
  }
  ledger_.emplace(*gate_, analyzer_);
  const Pipeline::Parts parts{inspector_, *gate_, analyzer_, planner_, *ledger_};
  if (in_kernel) {
    pipeline_ = std::make_unique<KernelPipeline>(parts);
  } else {
    pipeline_ = std::make_unique<UserspacePipeline>(parts, settings_.shedding);
  }

  pipeline_->start(load_);
  if (sources_.file) files.read.push_back(*sources_.file);
  spdlog::debug("capabilities kept: {}",
                keep_only(capabilities_in_use(settings_, scope, api_address, std::move(files))));

  // Only now may threads start.
  if (audit_) audit_->start();
  containers_.emplace(settings_.containers, scope.host, settings_.host_root);
  started_ = Clock::now();
  publish();
  start_endpoints(api_address);
}

// Like Sysdig's watchdog, this ends the agent and leaves the restart to its supervisor.
bool Agent::exceeds_memory_cap() {
  const std::uint64_t cap = settings_.sysdig ? settings_.sysdig->max_memory_mebibytes : 0;
  const std::uint64_t used = latest()->agent.resident_memory_bytes >> 20U;
  if (cap == 0 || used <= cap) return false;
  spdlog::error("the agent uses {} MiB, more than watchdog.max_memory_usage_mb; raise it from {}",
                used, cap);
  return true;
}

int Agent::run() {
  spdlog::info("tracing {} at {:g} millicores ({} shedding, {} policy)",
               printable(subject_->scope().description), settings_.set_point_cores * 1000,
               to_string(settings_.shedding), printable(settings_.policy));
  choose_scheduling();
  started_ = observed_at_ = Clock::now();
  cpu_seconds_at_start_ = observed_cpu_seconds_ = process_cpu_seconds();
  subject_->start();

  Every settling(1s, started_);
  Every watching(250ms, started_);
  Every tidying(30s, started_);
  Clock::time_point next_tick = started_;
  while (true) {
    const std::chrono::duration<double> period(load_.tick_seconds());
    next_tick = std::max(next_tick + std::chrono::round<Clock::duration>(period), Clock::now());
    subject_->wait_until(next_tick);
    if (const std::optional<int> status = subject_->exit_status()) {
      return stop() ? *status : EXIT_FAILURE;
    }

    const Clock::time_point now = Clock::now();
    publisher_.beat(now);
    const bool saved = watching.is_due(now) && watcher_ && watcher_->changed();
    if (subject_->take_reload_request() || saved) reload();
    if (tidying.is_due(now)) {
      pipeline_->tidy();
      report_skipped_runs();
      choose_scheduling();
    }
    if (settling.is_due(now)) pipeline_->request_settling();
    mailbox_.run_pending();
    exchange_container_news();
    ledger_->continue_census(kCensusShare * settings_.set_point_cores * period.count());
    tick();
    inspector_.calls().flush();
    if (pipeline_->take_settled()) {
      const Interval past = std::exchange(since_published_, {});
      used_cores_ = past.cpu_seconds / past.seconds;
      publish();
      if (exceeds_memory_cap()) {
        stop();
        return EXIT_FAILURE;
      }
    }
  }
}

// Clients and the OTLP receiver get the final totals. False if the audit trail is left incomplete.
bool Agent::stop() {
  ledger_->take_census();
  pipeline_->finish();
  const bool complete = !audit_ || audit_->finish();
  exchange_container_news();
  report_skipped_runs();
  mailbox_.run_pending(true);
  inspector_.calls().flush();
  publish();
  stopped_ = describe();
  otlp_.reset();
  api_.reset();
  return complete;
}

void Agent::exchange_container_news() {
  for (ContainerSighting& sighting : analyzer_.containers().take_sightings()) {
    containers_->request(std::move(sighting));
  }
  for (const std::string& id : analyzer_.take_forgotten_containers())
    inspector_.remove_container(id);
  std::vector<ContainerInfo> answers = containers_->take_answers();
  for (ContainerInfo& container : answers) {
    inspector_.add_container(container);
    analyzer_.containers().describe(std::move(container));
  }
  if (!answers.empty() && !settings_.priorities.empty()) inspector_.threads().identify_again();
}

void Agent::tick() {
  Interval interval;
  pipeline_->drain(load_.cpu_allowance(to_seconds(Clock::now() - observed_at_),
                                       process_cpu_seconds() - observed_cpu_seconds_),
                   interval);
  const Clock::time_point now = Clock::now();
  const double cpu_seconds = process_cpu_seconds();
  interval.seconds = to_seconds(now - std::exchange(observed_at_, now));
  interval.cpu_seconds = cpu_seconds - std::exchange(observed_cpu_seconds_, cpu_seconds);
  load_.observe(interval);
  since_published_.seconds += interval.seconds;
  since_published_.cpu_seconds += interval.cpu_seconds;
  if (load_.saturated()) saturated_seconds_ += interval.seconds;
  pipeline_->enforce(load_, interval);
  spdlog::trace(
      "cpu {:.0f} us, serving {:.0f} us, served {}, admitted {}, backlog {}, target {:.0f}/s, "
      "budget {:.0f}/s",
      interval.cpu_seconds * 1e6, interval.serving_cpu_seconds * 1e6, interval.served_calls,
      interval.admitted_calls, interval.backlog_calls, load_.target_calls_per_second(),
      load_.budget_calls_per_second());
}

// Whatever can fail comes first, so that a refusal changes nothing.
void Agent::apply(const Settings& wanted) {
  Priorities priorities(inspector_.filters(), wanted.priorities);
  std::unique_ptr<Policy> policy = load_policy(wanted.policy, [this] { ++policy_fallbacks_; });
  // The gate weights young processes by priority too, which the fair policy must not have.
  inspector_.threads().set_priorities(wanted.policy == "fair" ? Priorities()
                                                              : std::move(priorities));
  planner_.set_policy(std::move(policy));
  load_.set_set_point(wanted.set_point_cores);
  if (audit_) audit_->set_set_point(wanted.set_point_cores);
  if (const auto quota = own_cpu_quota_cores(); quota && wanted.set_point_cores > *quota) {
    spdlog::warn(
        "the set-point of {:g}m is above the agent's CPU quota of {:g}m, so it will be throttled "
        "and fall behind; lower the one or raise the other",
        wanted.set_point_cores * 1000, *quota * 1000);
  }
  spdlog::set_level(spdlog::level::from_str(wanted.log_level));
  settings_.set_point_cores = wanted.set_point_cores;
  settings_.policy = wanted.policy;
  settings_.priorities = wanted.priorities;
  settings_.log_level = wanted.log_level;
}

void Agent::choose_scheduling() const {
  if (!run_promptly(settings_.shedding == SheddingMode::kKernel &&
                    settings_.set_point_cores <= kMostRealTimeCores)) {
    spdlog::debug("without CAP_SYS_NICE, a very busy host may keep the agent below its set-point");
  }
}

void Agent::report_skipped_runs() {
  const std::uint64_t skipped = gate_->skipped_runs();
  if (skipped == std::exchange(skipped_runs_, skipped)) return;
  spdlog::warn(
      "the kernel has skipped the gate {} times, so as many calls may be missing from the totals",
      skipped);
}

void Agent::reload() {
  try {
    const Settings wanted = read_settings(sources_);
    apply(wanted);
    choose_scheduling();
    for (const std::string_view key : keys_needing_restart(settings_, wanted)) {
      spdlog::warn("{} has changed, which takes effect after a restart", key);
    }
    last_reload_successful_ = true;
    publish();
    spdlog::info("settings reloaded: {:g} millicores, {} policy", wanted.set_point_cores * 1000,
                 printable(wanted.policy));
  } catch (const SettingsError& error) {
    last_reload_successful_ = false;
    publish();
    spdlog::error("keeping the old settings: {}", printable(error.what()));
  }
}

AgentSnapshot Agent::describe() const {
  return {.version = SPILLWAY_VERSION,
          .scope = printable(subject_->scope().description),
          .hostname = hostname_from(sources_.environment),
          .host_cpus = sources_.cpu_count,
          .cluster = settings_.cluster,
          .tags = settings_.tags,
          .shedding = std::string(to_string(settings_.shedding)),
          .policy = settings_.policy,
          .set_point_cores = settings_.set_point_cores,
          .used_cores = used_cores_,
          .target_calls_per_second = load_.target_calls_per_second(),
          .saturated = load_.saturated(),
          .saturated_seconds = saturated_seconds_,
          .cpu_seconds = process_cpu_seconds(),
          .wall_seconds = to_seconds(Clock::now() - started_),
          .probe_cpu_seconds = probe_cpu_seconds(),
          .probe_skipped_runs = skipped_runs_,
          .unparsed_events = inspector_.unparsed_events(),
          .resident_memory_bytes = resident_memory_bytes(),
          .last_reload_successful = last_reload_successful_,
          .policy_fallbacks = policy_fallbacks_,
          .otlp = otlp_ ? std::optional(otlp_->counts()) : std::nullopt,
          .audit = audit_ ? std::optional(audit_->counts()) : std::nullopt};
}

double Agent::probe_cpu_seconds() const {
  const CallCounts& calls = analyzer_.host().calls;
  const std::uint64_t probed =
      settings_.shedding == SheddingMode::kUserspace ? calls.offered() : calls.kept;
  return static_cast<double>(probed) * probe_cost_.kept_call_seconds +
         static_cast<double>(calls.offered() - probed) * probe_cost_.shed_call_seconds;
}

void Agent::publish() {
  count_dropped_clients();
  Snapshot snapshot = analyzer_.exported();
  snapshot.agent = describe();
  if (settings_.sysdig) filter_report(*settings_.sysdig, snapshot);
  auto sysdig_text = sysdig_metrics_ ? sysdig_metrics_->update(snapshot) : nullptr;
  publisher_.publish(std::move(snapshot), std::move(sysdig_text));
}

Snapshot Agent::summary() const {
  Snapshot snapshot = analyzer_.everything();
  snapshot.agent = stopped_;
  // Like its wall time, the summary's CPU time leaves out loading the probe.
  snapshot.agent.cpu_seconds -= cpu_seconds_at_start_;
  if (settings_.sysdig) filter_report(*settings_.sysdig, snapshot);
  return snapshot;
}

}  // namespace spillway
