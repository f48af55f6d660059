#include "agent/loop/replay.h"

#include <spdlog/spdlog.h>

#include <chrono>
#include <cstdlib>
#include <map>
#include <stdexcept>
#include <utility>

#include "agent/capture/crash_guard.h"
#include "agent/capture/errors.h"
#include "agent/capture/input.h"
#include "agent/capture/reader.h"
#include "agent/loop/planner.h"
#include "agent/loop/settings_loading.h"
#include "agent/loop/userspace_pipeline.h"
#include "agent/system/text.h"
#include "filter/nanoseconds.h"

namespace spillway {
namespace {

constexpr std::chrono::seconds kLongestBlockTime(20);  // of CPU; a huge process list takes a few

// Drop probabilities by the capture's second, as counted by Pass, and by process.
using Schedule = std::map<std::pair<std::uint64_t, std::int64_t>, double>;

// One reading of the capture. It sheds by `schedule`, and meanwhile works out the schedule that
// the demand it sees would call for.
class Pass : private EventFilter {
 public:
  Pass(CaptureInput& input, const ReplayOptions& options, const Settings& settings,
       Schedule schedule)
      : keep_(options.keep),
        policy_(load_policy(settings.policy)),
        schedule_(std::move(schedule)),
        reader_(input.from_start()),
        analyzer_(settings.metrics),
        inspector_(analyzer_),
        filter_(inspector_.threads(), options.seed) {
    inspector_.threads().set_priorities({inspector_.filters(), settings.priorities});
    inspector_.calls().add_metrics(settings.custom_metrics, analyzer_);
    inspector_.threads().on_activity([this](const std::shared_ptr<Process>& process) {
      const auto planned = schedule_.find({second_, process->pid});
      process->share.drop_probability = planned == schedule_.end() ? 0 : planned->second;
      process->share.offered = 0;
      process->active = true;
      active_.push_back(process);
    });
    inspector_.open_capture(reader_);
    inspector_.tap(*this);
  }

  ReplayResult read() {
    ReplayResult result;
    const CapturePosition& position = reader_.position();
    try {
      const CrashGuard guard(position, kLongestBlockTime);
      while (parse_next_event(inspector_, filter_) != Inspector::Step::kEnd) continue;
    } catch (const CaptureDamage& damage) {
      result.damage =
          fmt::format("stopped at byte {}{} after {} events: {}", position.offset,
                      position.unzipped ? " (unzipped)" : "", position.events, damage.what());
    }
    end_second(true);
    for (const ContainerSighting& sighting : analyzer_.containers().take_sightings()) {
      if (auto info = inspector_.find_container(sighting.id))
        analyzer_.containers().describe(std::move(*info));
    }
    result.snapshot = analyzer_.everything();
    result.snapshot.agent.wall_seconds = static_cast<double>(elapsed_ns_) * 1e-9;
    return result;
  }

  Schedule take_planned() { return std::move(planned_); }

 private:
  bool admit(const ppm_evt_hdr& event) override {
    // The time between captures that were joined end to end belongs to neither.
    if (section_ != reader_.position().sections) last_ns_ = 0;
    section_ = reader_.position().sections;
    // The clock may have been set while recording, either way.
    if (const std::optional<std::uint64_t> now_ns = time_of_call(event)) {
      if (last_ns_ != 0 && *now_ns > last_ns_) elapsed_ns_ += *now_ns - last_ns_;
      if (*now_ns > last_ns_ || last_ns_ - *now_ns > kSecondNs) last_ns_ = *now_ns;
    }
    if (elapsed_ns_ / kSecondNs != second_) {
      end_second(false);
      second_ = elapsed_ns_ / kSecondNs;
    }
    return filter_.admit(event);
  }

  double weight() const override { return filter_.weight(); }

  void end_second(bool last) {
    inspector_.threads().settle_threads();
    analyzer_.settle(static_cast<double>(second_), last);
    filter_.forget_lookups();

    std::vector<ProcessDemand> demands;
    double offered = 0;
    for (const std::shared_ptr<Process>& process : std::exchange(active_, {})) {
      process->active = false;
      demands.push_back(demand_of(*process, static_cast<double>(process->share.offered)));
      offered += demands.back().calls_per_second;
    }
    if (keep_ >= 1) return;
    SheddingPlan plan;
    policy_->plan(keep_ * offered, demands, plan);
    for (std::size_t i = 0; i < demands.size(); ++i) {
      planned_[{second_, demands[i].pid}] = plan.drop_probabilities[i];
    }
  }

  double keep_;
  std::unique_ptr<Policy> policy_;
  Schedule schedule_;
  Schedule planned_;
  CaptureReader reader_;
  Analyzer analyzer_;
  Inspector inspector_;
  LsFilter filter_;
  std::vector<std::shared_ptr<Process>> active_;
  std::uint64_t section_ = 0;
  std::uint64_t last_ns_ = 0;
  std::uint64_t elapsed_ns_ = 0;
  std::uint64_t second_ = 0;
};

std::string temporary_directory() {
  const char* given = std::getenv("TMPDIR");
  return given && *given ? given : "/tmp";
}

// A live agent plans from the past. A capture can be read twice, so each second gets the plan for
// its own demand, and even the first second is shed.
ReplayResult read_capture(const ReplayOptions& options, const Settings& settings) {
  CaptureInput input(options.capture, /*reread=*/options.keep < 1, temporary_directory());
  Schedule schedule;
  if (options.keep < 1) {
    Pass survey(input, options, settings, {});
    survey.read();
    schedule = survey.take_planned();
  }
  return Pass(input, options, settings, std::move(schedule)).read();
}

}  // namespace

ReplayResult replay(const ReplayOptions& options, const Settings& settings) {
  ReplayResult result;
  try {
    result = read_capture(options, settings);
  } catch (const CaptureRefusal& refusal) {
    const std::string name = options.capture == "-" ? "standard input" : printable(options.capture);
    throw std::runtime_error(fmt::format("cannot replay {}: {}", name, refusal.what()));
  }
  AgentSnapshot& agent = result.snapshot.agent;
  agent.version = SPILLWAY_VERSION;
  agent.shedding = to_string(options.keep < 1 ? SheddingMode::kUserspace : SheddingMode::kOff);
  agent.policy = settings.policy;
  return result;
}

}  // namespace spillway
