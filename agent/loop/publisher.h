#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <string>

#include "agent/analyzer/snapshot.h"
#include "agent/export/http_server.h"
#include "agent/export/warmup.h"
#include "agent/loop/control.h"

namespace spillway {

// Hands the loop's snapshots to the threads that export them. Neither side waits for the other.
class Publisher {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr std::chrono::seconds kStalledAfter{10};

  explicit Publisher(const MetricsSettings& settings);

  // `more_metrics` is text that /metrics serves after the snapshot's own.
  void publish(Snapshot snapshot, std::shared_ptr<const std::string> more_metrics = nullptr);
  std::shared_ptr<const Snapshot> latest() const;

  // Gives the sink the latest snapshot now, and each later one for as long as it lives.
  void watch(std::weak_ptr<SnapshotSink> sink);

  void beat(Clock::time_point now) { last_beat_ = now; }
  bool is_alive(Clock::time_point now) const { return now - last_beat_.load() < kStalledAfter; }

  // /metrics and /healthz.
  HttpServer::Routes routes();

 private:
  HttpResponse metrics();
  std::string more_metrics() const;
  void note_new_series(const Snapshot& snapshot);

  mutable std::mutex mutex_;
  std::shared_ptr<const Snapshot> latest_ = std::make_shared<Snapshot>();
  std::shared_ptr<const std::string> more_metrics_;
  std::vector<std::weak_ptr<SnapshotSink>> sinks_;
  std::atomic<Clock::time_point> last_beat_{Clock::now()};

  const std::chrono::milliseconds warmup_length_;
  std::mutex warmup_mutex_;
  Warmup warmup_;
  Clock::time_point warmup_applied_;

  // The HTTP thread's own.
  std::weak_ptr<const Snapshot> rendered_from_;
  std::shared_ptr<const std::string> rendered_;
  Clock::time_point next_rendering_;
  Clock::time_point last_turn_;  // lags behind the clock by what is left of the burst
};

}  // namespace spillway
