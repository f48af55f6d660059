#include "agent/sysdig/sysdig_metrics.h"

#include <algorithm>
#include <functional>

#include "agent/export/text_format.h"

namespace spillway {
namespace {

using Labels = std::vector<prometheus::ClientMetric::Label>;

constexpr std::size_t kHostLines = 18;
constexpr std::size_t kContainerLines = 5;

// Containers may take a tenth of the series.
std::size_t most_containers(const MetricsSettings& metrics) {
  return metrics.max_series / 10 / kContainerLines;
}

class Gauges {
 public:
  explicit Gauges(double sample_seconds) : seconds_(sample_seconds) {}

  void add(const std::string& name, const char* help, double value, const Labels& labels = {}) {
    auto family = std::ranges::find(families_, name, &prometheus::MetricFamily::name);
    if (family == families_.end()) {
      family = families_.insert(family, {name, help, prometheus::MetricType::Gauge, {}});
    }
    prometheus::ClientMetric& series = family->metric.emplace_back();
    series.label = labels;
    series.gauge.value = value;
  }

  double rate(double now, double before) const {
    return seconds_ > 0 ? std::max(now - before, 0.0) / seconds_ : 0;
  }

  void add_file_times(const std::string& owner, const Totals& now, const Totals& before,
                      const Labels& labels = {}) {
    const auto io = [&](Direction way) {
      return 1e9 * rate(now.io(Kind::kFile, way).seconds, before.io(Kind::kFile, way).seconds);
    };
    add(owner + "_file_time_in", "Nanoseconds a second in file reads.", io(Direction::kRead),
        labels);
    add(owner + "_file_time_out", "Nanoseconds a second in file writes.", io(Direction::kWrite),
        labels);
    add(owner + "_file_time_other", "Nanoseconds a second in fsync and fdatasync.",
        1e9 * rate(now.sync_seconds, before.sync_seconds), labels);
  }

  void add_cpu(const CpuTicks& now, const CpuTicks& before) {
    const double total = now.total() - before.total();
    if (total <= 0) return;
    double used = 0;
    for (const auto& [state, ticks] :
         {std::pair{"user", &CpuTicks::user}, std::pair{"system", &CpuTicks::system},
          std::pair{"nice", &CpuTicks::nice}, std::pair{"stolen", &CpuTicks::stolen},
          std::pair{"idle", &CpuTicks::idle}, std::pair{"iowait", &CpuTicks::iowait}}) {
      // The kernel's count of iowait can fall.
      const double percent = std::clamp(100 * (now.*ticks - before.*ticks) / total, 0.0, 100.0);
      add(std::string("host_cpu_") + state + "_percent", "Share of all CPUs in this state.",
          percent);
      if (ticks != &CpuTicks::idle && ticks != &CpuTicks::iowait) used += percent;
    }
    add("host_cpu_used_percent", "Share of all CPUs that is neither idle nor in iowait.", used);
  }

  void add_memory(const MemoryBytes& memory) {
    add("host_memory_bytes_total", "The machine's memory.", memory.total);
    add("host_memory_bytes_available", "Memory that is free or can be reclaimed.",
        memory.available);
    add("host_memory_bytes_used", "Memory that is not available.", memory.total - memory.available);
  }

  std::string text() const { return to_text_format(families_); }

 private:
  double seconds_;
  std::vector<prometheus::MetricFamily> families_;
};

}  // namespace

MetricsSettings SysdigMetrics::remaining_room(const Settings& settings) {
  MetricsSettings room = settings.metrics;
  if (settings.sysdig) room.max_series -= kHostLines + kContainerLines * most_containers(room);
  return room;
}

SysdigMetrics::SysdigMetrics(const Settings& settings)
    : host_root_(settings.host_root),
      health_metrics_(settings.sysdig && settings.sysdig->health_metrics),
      most_containers_(most_containers(settings.metrics)) {}

std::shared_ptr<const std::string> SysdigMetrics::update(const Snapshot& snapshot) {
  const double now = snapshot.agent.wall_seconds;
  // Snapshots come about a second apart, so the one nearest to the sample's end closes it.
  const bool is_whole = start_ && now - start_->seconds >= kSampleSeconds - 0.5;
  if (has_whole_sample_ && !is_whole) return text_;

  Mark mark{now, read_cpu_ticks(host_root_), snapshot.host, {}};
  for (const ContainerSnapshot& container : snapshot.containers) {
    mark.containers[container.info.id] = container.totals;
  }
  text_ = std::make_shared<std::string>(render(snapshot, start_ ? *start_ : mark, mark.ticks));
  if (!start_ || is_whole) start_ = std::move(mark);
  has_whole_sample_ = is_whole;
  return text_;
}

std::string SysdigMetrics::render(const Snapshot& snapshot, const Mark& start,
                                  const std::optional<CpuTicks>& ticks) const {
  Gauges gauges(snapshot.agent.wall_seconds - start.seconds);
  const auto kept = static_cast<double>(snapshot.host.calls.kept - start.host.calls.kept);
  const auto shed = static_cast<double>(snapshot.host.calls.shed - start.host.calls.shed);
  const auto lost = static_cast<double>(snapshot.host.calls.lost - start.host.calls.lost);
  gauges.add("sysdig_up", "1 while the agent runs.", 1);
  gauges.add("sysdig_sampling_ratio", "One call in this many is kept.",
             1 + shed / std::max(kept, 1.0));
  if (health_metrics_) {
    gauges.add("sysdig_agent_healthy", "1 if no call was lost and the last reload worked.",
               lost == 0 && snapshot.agent.last_reload_successful ? 1 : 0);
    gauges.add("sysdig_agent_analyzer_num_evts", "Calls kept in the sample.", kept);
    gauges.add("sysdig_agent_analyzer_dropped_evts", "Calls lost in the sample.", lost);
  }
  if (ticks && start.ticks) gauges.add_cpu(*ticks, *start.ticks);
  if (const auto memory = read_memory_bytes(host_root_)) gauges.add_memory(*memory);
  gauges.add_file_times("host", snapshot.host, start.host);

  // Ended containers stay in a snapshot for a while, and must not crowd out the running ones.
  std::vector<std::reference_wrapper<const ContainerSnapshot>> containers(
      snapshot.containers.begin(), snapshot.containers.end());
  std::ranges::stable_partition(
      containers, [](const ContainerSnapshot& each) { return each.resources.threads > 0; });
  std::size_t count = 0;
  for (const ContainerSnapshot& container : containers) {
    const auto known = start.containers.find(container.info.id);
    const Totals before = known == start.containers.end() ? Totals() : known->second;
    if (++count > most_containers_) break;
    Labels labels{{"container_id", container.info.id}};
    if (!container.info.name.empty()) labels.push_back({"container_name", container.info.name});
    gauges.add("container_cpu_used_percent", "CPU time, where 100 is one core.",
               100 * gauges.rate(container.totals.cpu_seconds, before.cpu_seconds), labels);
    gauges.add("container_memory_bytes_used", "Resident memory of the container's processes.",
               static_cast<double>(container.resources.resident_bytes), labels);
    gauges.add_file_times("container", container.totals, before, labels);
  }
  return gauges.text();
}

}  // namespace spillway
