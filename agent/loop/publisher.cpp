#include "agent/loop/publisher.h"

#include <algorithm>
#include <thread>

#include "agent/export/metrics.h"
#include "agent/export/text_format.h"
#include "agent/system/usage.h"

namespace spillway {
namespace {

// However often scrapers come, rendering takes no more of the set-point than this.
constexpr double kRenderingShare = 0.3;
// Sending costs CPU too, so a client that scrapes without pause is slowed down.
constexpr std::chrono::milliseconds kScrapeGap{20};
constexpr int kScrapeBurst = 256;

}  // namespace

Publisher::Publisher(const MetricsSettings& settings)
    : warmup_length_(settings.warmup), warmup_(settings.warmup, settings.max_series) {}

// A series warms up also while nobody scrapes.
void Publisher::note_new_series(const Snapshot& snapshot) {
  const std::unique_lock lock(warmup_mutex_, std::try_to_lock);
  if (!lock || Clock::now() - warmup_applied_ < warmup_length_ / 4) return;
  std::vector<prometheus::MetricFamily> families = collect_metrics(snapshot);
  warmup_.apply(families, warmup_applied_ = Clock::now());
}

void Publisher::publish(Snapshot snapshot, std::shared_ptr<const std::string> more_metrics) {
  if (warmup_length_.count() > 0) note_new_series(snapshot);
  std::shared_ptr<const Snapshot> next = std::make_shared<Snapshot>(std::move(snapshot));
  std::vector<std::weak_ptr<SnapshotSink>> sinks;
  {
    const std::scoped_lock lock(mutex_);
    latest_.swap(next);
    more_metrics_.swap(more_metrics);
    std::erase_if(sinks_, [](const auto& sink) { return sink.expired(); });
    sinks = sinks_;
  }
  for (const auto& watcher : sinks) {
    if (const auto sink = watcher.lock()) sink->deliver(latest());
  }
}

void Publisher::watch(std::weak_ptr<SnapshotSink> sink) {
  if (const auto alive = sink.lock()) alive->deliver(latest());
  const std::scoped_lock lock(mutex_);
  sinks_.push_back(std::move(sink));
}

std::shared_ptr<const Snapshot> Publisher::latest() const {
  const std::scoped_lock lock(mutex_);
  return latest_;
}

std::string Publisher::more_metrics() const {
  const std::scoped_lock lock(mutex_);
  return more_metrics_ ? *more_metrics_ : "";
}

HttpResponse Publisher::metrics() {
  last_turn_ = std::max(last_turn_ + kScrapeGap, Clock::now() - kScrapeBurst * kScrapeGap);
  std::this_thread::sleep_until(last_turn_);

  const std::shared_ptr<const Snapshot> snapshot = latest();
  if (!rendered_ || (rendered_from_.lock() != snapshot && Clock::now() >= next_rendering_)) {
    const double began = thread_cpu_seconds();
    std::vector<prometheus::MetricFamily> families = collect_metrics(*snapshot);
    if (warmup_length_.count() > 0) {
      const std::scoped_lock lock(warmup_mutex_);
      warmup_.apply(families, warmup_applied_ = Clock::now());
    }
    rendered_ = std::make_shared<std::string>(to_text_format(families) + more_metrics());
    rendered_from_ = snapshot;
    const std::chrono::duration<double> rest((thread_cpu_seconds() - began) /
                                             (kRenderingShare * snapshot->agent.set_point_cores));
    next_rendering_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(rest);
  }
  return {200, std::string(kMetricsContentType), rendered_};
}

HttpServer::Routes Publisher::routes() {
  const auto health = [this] {
    const bool alive = is_alive(Clock::now());
    return HttpResponse{alive ? 200 : 503, "text/plain; charset=utf-8",
                        std::make_shared<std::string>(alive ? "ok\n" : "the loop has stalled\n")};
  };
  return {{"/metrics", [this] { return metrics(); }}, {"/healthz", health}};
}

}  // namespace spillway
