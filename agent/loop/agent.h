#pragma once

#include <memory>
#include <optional>

#include "agent/api/server.h"
#include "agent/audit/recorder.h"
#include "agent/containers/resolver.h"
#include "agent/loop/control.h"
#include "agent/loop/least_privilege.h"
#include "agent/loop/mailbox.h"
#include "agent/loop/pipeline.h"
#include "agent/loop/publisher.h"
#include "agent/loop/subject.h"
#include "agent/otlp/exporter.h"
#include "agent/sysdig/sysdig_metrics.h"
#include "agent/system/file_watcher.h"
#include "config/loader.h"
#include "filter/probe_cost.h"

namespace spillway {

// Joins the parts. Each tick it drains the rings, tells the Load Manager what that cost, and has
// the policy plan the next tick. Each second it publishes a snapshot. Then it sleeps.
class Agent : private Control {
 public:
  // Attaches the probe, drops the capabilities that it no longer needs, and starts the endpoints.
  // Throws SettingsError or std::runtime_error.
  Agent(SettingsSources sources, const ScopeRequest& scope, LaterFiles files);

  // Traces until the subject ends or a signal says to, and returns the exit status.
  int run();

  // Everything from the start to the end of `run`.
  Snapshot summary() const;

 private:
  std::shared_ptr<const Snapshot> latest() override;
  bool is_alive() override;
  void watch_snapshots(std::weak_ptr<SnapshotSink> sink) override;
  std::optional<v1::ChallengeResponse> challenge(const v1::ChallengeRequest& request) override;
  Settings settings() override;
  Settings change(std::vector<Override> changes) override;
  PlanView plan() override;
  void watch_events(std::string filter, std::weak_ptr<EventSink> sink) override;

  void start_endpoints(const std::string& api_address);
  void start_readiness(const HostPort& address);
  void count_dropped_clients();
  bool exceeds_memory_cap();
  bool stop();
  void tick();
  void exchange_container_news();
  void publish();
  void reload();
  void apply(const Settings& wanted);
  void report_skipped_runs();
  void choose_scheduling() const;
  AgentSnapshot describe() const;
  double probe_cpu_seconds() const;

  SettingsSources sources_;
  std::optional<FileWatcher> watcher_;
  Settings settings_;
  bool last_reload_successful_ = true;

  Analyzer analyzer_;
  Inspector inspector_;
  Planner planner_;
  LoadManager load_;
  std::optional<Subject> subject_;
  ProbeCost probe_cost_;
  std::optional<Gate> gate_;
  std::optional<LedgerReader> ledger_;
  std::optional<ContainerResolver> containers_;
  std::unique_ptr<Pipeline> pipeline_;
  std::optional<SysdigMetrics> sysdig_metrics_;
  Publisher publisher_{settings_.metrics};
  Mailbox mailbox_;

  Clock::time_point started_;
  Clock::time_point observed_at_;
  double cpu_seconds_at_start_ = 0;
  double observed_cpu_seconds_ = 0;
  double saturated_seconds_ = 0;
  std::uint64_t skipped_runs_ = 0;
  std::uint64_t policy_fallbacks_ = 0;
  Interval since_published_;
  double used_cores_ = 0;
  AgentSnapshot stopped_;

  // Last, so that their threads end before anything that they use.
  std::optional<AuditRecorder> audit_;
  std::optional<HttpServer> http_;
  std::optional<HttpServer> readiness_;
  std::optional<ApiServer> api_;
  std::optional<OtlpExporter> otlp_;
};

}  // namespace spillway
