#include "agent/analyzer/analyzer.h"

#include <algorithm>
#include <utility>

#include "agent/analyzer/merge.h"
#include "agent/system/cgroup_path.h"
#include "agent/system/text.h"

namespace spillway {
namespace {

constexpr std::size_t kLeastProgramTable = 5000;
// Beyond a full table, room for this many containers to have an (other) of their own.
constexpr std::size_t kOverflowContainers = 1000;

bool has_news(const Totals& totals) {
  return totals.calls.offered() > 0 || totals.syncs > 0 || totals.cpu_seconds > 0 ||
         totals.opens > 0 || totals.accepted_connections > 0 || totals.initiated_connections > 0 ||
         std::ranges::any_of(totals.io.values,
                             [](const IoTotals& io) { return io.bytes > 0 || io.operations > 0; });
}

double shed_share(const CallCounts& calls) {
  const auto offered = static_cast<double>(calls.offered());
  return offered > 0 ? static_cast<double>(calls.shed) / offered : 0;
}

}  // namespace

Analyzer::Analyzer(const MetricsSettings& settings)
    : settings_(settings),
      most_programs_(std::max(kLeastProgramTable, settings.max_series / 2)),
      budget_(settings.max_series) {}

ProgramKey Analyzer::identify(std::string name, std::span<const std::string_view> cgroups) {
  ProgramKey key{.name = std::move(name)};
  for (const std::string_view path : cgroups) {
    const CgroupIdentity identity = identify_cgroup(path);
    if (!identity.container_id.empty()) {
      if (!containers_.meet({identity.container_id, std::string(path)}, identity.pod_uid)) {
        ++overflows_.containers;
      }
      return {key.name, identity.container_id};
    }
    if (key.systemd_unit.empty()) key.systemd_unit = repair_utf8(identity.systemd_unit);
  }
  return key;
}

void Analyzer::set_resources(const Census& census) {
  for (const auto& [key, program] : programs_) program->resources = {};
  for (const auto& [program, resources] : census) program->resources = resources;
}

std::shared_ptr<Program> Analyzer::program(ProgramKey key) {
  key.name = key.name.empty() ? kUnknownName : repair_utf8(key.name);
  // A process may call itself (other). It joins the real one, or each unit would have its own,
  // and those are exempt from the bound on series.
  if (key.name == kOtherName) key.systemd_unit.clear();
  if (programs_.size() < most_programs_ || programs_.contains(key)) return find_or_add(key);
  ++series_folded_;
  return other_in(key.container_id);
}

const std::shared_ptr<Program>& Analyzer::find_or_add(const ProgramKey& key) {
  std::shared_ptr<Program>& program = programs_[key];
  if (!program) {
    program = std::make_shared<Program>();
    program->key = key;
    program->number = ++programs_added_;
    if (!key.container_id.empty()) {
      program->container_number = std::hash<std::string>()(key.container_id);
    }
  }
  return program;
}

const std::shared_ptr<Program>& Analyzer::other_in(const std::string& container_id) {
  ProgramKey key{std::string(kOtherName), container_id};
  if (programs_.size() >= most_programs_ + kOverflowContainers && !programs_.contains(key)) {
    key.container_id.clear();
  }
  return find_or_add(key);
}

std::vector<CustomMetric*> Analyzer::add_custom_metrics(
    const std::vector<CustomMetricSettings>& metrics) {
  constexpr std::size_t kLinesPerSeries = 3;  // the value, its samples and its error
  std::vector<CustomMetric*> counters;
  const std::size_t room = std::min(settings_.max_series / 2, budget_.reservable());
  for (const CustomMetricSettings& metric : metrics) {
    const std::size_t share = room / metrics.size() / kLinesPerSeries;
    if (share == 0) {
      throw SettingsError(
          metric.when.origin +
          ": there is no room for so many custom metrics; raise metrics.max_series");
    }
    const std::size_t named = metric.labels.empty() ? 0 : std::min(metric.max_series, share - 1);
    budget_.reserve((named + 1) * kLinesPerSeries);
    counters.push_back(&custom_metrics_.emplace_back(metric, named));
  }
  return counters;
}

void Analyzer::settle(double now_seconds, bool last) {
  const double expired_before =
      now_seconds - std::chrono::duration<double>(settings_.retention).count();
  host_resources_ = {};
  for (const auto& [key, program] : programs_) {
    program->recent_series_calls = {};
    program->series_resources = {};
    host_resources_ += program->resources;
  }
  for (const auto& [key, program] : programs_) {
    const bool active = has_news(program->fresh);
    if (active || program->unsettled) program->settle_details(now_seconds, last);
    program->unsettled = active;
    if (active || program->resources.threads > 0) {  // an idle process has not ended
      containers_.add(key.container_id, program->fresh, program->resources, now_seconds);
      program->totals += program->fresh;
      host_ += program->fresh;
      add_to_series(*program, now_seconds);
      program->fresh = {};
    }
    if (!program->exported) continue;
    for (Detail& detail : program->details) detail.expire(expired_before);
    if (program->last_active_seconds < expired_before) budget_.release(*program);
  }
  containers_.settle(now_seconds, expired_before, budget_);
  for (CustomMetric& metric : custom_metrics_) metric.settle(now_seconds, expired_before);
  if (programs_.size() > most_programs_ / 2) forget_ended_programs();
  forget_surplus_names();
}

void Analyzer::add_to_series(Program& program, double now_seconds) {
  const auto accepts = [&](Program& target) {
    target.last_active_seconds = now_seconds;
    if (&target != &program) target.ever_folded = true;
    return budget_.try_add(target, program.fresh, program.resources);
  };
  if (accepts(program)) return;
  if (!std::exchange(program.ever_folded, true)) ++series_folded_;
  if (!accepts(*other_in(program.key.container_id))) accepts(*other_in(""));
}

// The summary loses their names, and keeps their totals in their container's (other). That in turn
// goes to the host's, once it is the oldest.
void Analyzer::forget_ended_programs() {
  std::vector<Program*> ended;
  for (const auto& [key, program] : programs_) {
    const bool referenced = program.use_count() > 1;
    if (!referenced && !program->exported && !program->unsettled) ended.push_back(program.get());
  }
  std::ranges::sort(ended, {}, [](const Program* program) {
    return std::pair(program->last_active_seconds, program->key.name == kOtherName);
  });
  ended.resize(std::min(ended.size(), programs_.size() - most_programs_ / 2));
  for (const Program* program : ended) {
    Program& other = *other_in(program->key.name == kOtherName ? "" : program->key.container_id);
    if (program == &other) continue;
    other.last_active_seconds = std::max(other.last_active_seconds, program->last_active_seconds);
    other.totals += program->totals;
    for (std::size_t channel = 0; channel < Program::kDetails; ++channel) {
      other.details[channel].add_to_other(program->totals.io.values[channel]);
    }
    other.ever_folded = true;
    programs_.erase(programs_.find(program->key));
  }
}

// metrics.max_series bounds the detail of the programs that have series. The others' is kept only
// for the summary, so here the longest idle lose theirs.
void Analyzer::forget_surplus_names() {
  std::size_t names = 0;
  for (const auto& [key, program] : programs_) names += program->exported ? 0 : program->names();
  if (names <= kMostUnexportedNames) return;

  std::vector<Program*> unexported;
  for (const auto& [key, program] : programs_) {
    if (!program->exported) unexported.push_back(program.get());
  }
  std::ranges::sort(unexported, {}, &Program::last_active_seconds);
  for (Program* program : unexported) {
    if (names <= kMostUnexportedNames) break;
    names -= program->names();
    overflows_.detail += program->names();
    for (Detail& detail : program->details) detail.forget_names();
  }
}

ProgramSnapshot Analyzer::describe(const Program& program, bool exported) const {
  ProgramSnapshot row{.program = program.key.name,
                      .container_id = program.key.container_id,
                      .workload = program.key.systemd_unit,
                      .resources = exported ? program.series_resources : program.resources,
                      .totals = exported ? program.series : program.totals,
                      .drop_probability = shed_share(exported ? program.recent_series_calls
                                                              : program.totals.calls)};
  containers_.label(row);
  return row;
}

Snapshot Analyzer::describe_all_but_programs(bool exported) const {
  Snapshot snapshot{.host = host_,
                    .host_resources = host_resources_,
                    .containers = containers_.snapshot(!exported),
                    .series_folded = series_folded_,
                    .overflows = overflows_};
  for (const CustomMetric& metric : custom_metrics_) {
    snapshot.custom_metrics.push_back(metric.snapshot(!exported));
  }
  return snapshot;
}

Snapshot Analyzer::exported() {
  std::vector<Program*> current;
  for (const auto& [key, program] : programs_) {
    if (program->exported) current.push_back(program.get());
  }
  std::ranges::stable_sort(current, std::greater(),
                           [](const Program* program) { return program->series.calls.offered(); });
  const SeriesBudget::Extras extras = budget_.fit_extras(current);

  Snapshot snapshot = describe_all_but_programs(true);
  snapshot.programs.reserve(current.size());
  for (std::size_t rank = 0; rank < current.size(); ++rank) {
    const Program& program = *current[rank];
    ProgramSnapshot& row = snapshot.programs.emplace_back(describe(program, true));
    row.has_durations = rank < extras.with_durations;
    if (rank < extras.with_details && !program.ever_folded) program.describe_details(false, row);
  }
  return snapshot;
}

// One entry per name and container, whatever the systemd unit.
Snapshot Analyzer::everything() const {
  Snapshot snapshot = describe_all_but_programs(false);
  std::vector<ProgramSnapshot>& rows = snapshot.programs;
  for (const auto& [key, program] : programs_) {
    if (!has_news(program->totals)) continue;
    ProgramSnapshot row = describe(*program, false);
    program->describe_details(true, row);
    if (!rows.empty() && rows.back().program == key.name &&
        rows.back().container_id == key.container_id) {
      merge(row, rows.back());
      rows.back().drop_probability = shed_share(rows.back().totals.calls);
    } else {
      rows.push_back(std::move(row));
    }
  }
  return snapshot;
}

}  // namespace spillway
