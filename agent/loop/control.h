#pragma once

#include <spillway/v1/audit.pb.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/analyzer/snapshot.h"
#include "agent/sinsp/kept_event.h"
#include "config/loader.h"

namespace spillway {

struct PlanView {
  struct Entry {
    std::int64_t pid = 0;
    std::string program;
    std::string container_id;
    double priority = 1;
    double calls_per_second = 0;
    double drop_probability = 0;
  };

  double target_calls_per_second = 0;
  double water_level = 0;
  std::vector<Entry> processes;  // busiest first
};

// Called on the loop's thread, so it must never block.
class SnapshotSink {
 public:
  virtual ~SnapshotSink() = default;
  virtual void deliver(std::shared_ptr<const Snapshot> snapshot) = 0;
};

// What other threads may ask of a running agent. A subscription lasts as long as its sink does.
class Control {
 public:
  virtual ~Control() = default;

  // These never wait.
  virtual std::shared_ptr<const Snapshot> latest() = 0;
  virtual bool is_alive() = 0;
  virtual void watch_snapshots(std::weak_ptr<SnapshotSink> sink) = 0;

  // Empty if there is no audit trail. Throws std::invalid_argument for a bad request.
  virtual std::optional<v1::ChallengeResponse> challenge(const v1::ChallengeRequest& request) = 0;

  // These wait for the loop's next tick. They throw SettingsError for a bad request, and
  // std::runtime_error if the loop has stopped or stalled.
  virtual Settings settings() = 0;
  virtual Settings change(std::vector<Override> changes) = 0;
  virtual PlanView plan() = 0;
  virtual void watch_events(std::string filter, std::weak_ptr<EventSink> sink) = 0;
};

}  // namespace spillway
