#pragma once

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

#include "loadmanager/load_manager.h"

namespace spillway {

// The agent on simulated time. It calls the Load Manager in the order that agent/loop/agent.cpp
// does: allowance, drain, observe, plan.
class Plant {
 public:
  struct Usage {
    double seconds = 0;
    double cpu_seconds = 0;
    double offered_calls = 0;
    double kept_calls = 0;
    double most_backlog_calls = 0;

    double cores() const { return cpu_seconds / seconds; }
  };

  explicit Plant(const LoadManager::Options& options) : load(options), queues_(options.queues) {}

  // Runs the whole ticks that come nearest to `seconds`.
  Usage run(double seconds) {
    Usage usage;
    while (usage.seconds + load.tick_seconds() / 2 < seconds) tick(usage);
    return usage;
  }

  // Spends CPU outside any drain, as a scrape does.
  void spend(double cpu_seconds) { lump_seconds_ += cpu_seconds; }

  LoadManager load;
  double offered_calls_per_second = 0;
  double seconds_per_call = 1.5e-6;
  double fixed_cores = 0.002;
  double kept_per_budgeted = 1;  // how far the plan misjudges demand

 private:
  double noise(double spread) {
    return std::uniform_real_distribution(1 - spread, 1 + spread)(random_);
  }

  void tick(Usage& usage) {
    const double seconds = load.tick_seconds() * noise(0.02);
    const double offered = offered_calls_per_second * seconds * noise(0.2);
    const double planned = load.budget_calls_per_second() * seconds * kept_per_budgeted;
    const double kept = std::min(offered, planned * noise(0.15));
    backlog_calls_ += kept;

    const double overhead = fixed_cores * seconds * noise(0.3) + std::exchange(lump_seconds_, 0);
    const double cost = seconds_per_call * noise(0.2);
    const double served =
        queues_ ? std::min(backlog_calls_, load.cpu_allowance(seconds, overhead) / cost)
                : backlog_calls_;
    backlog_calls_ -= served;
    const double cpu_seconds = overhead + served * cost;
    load.observe({.seconds = seconds,
                  .cpu_seconds = cpu_seconds,
                  .serving_cpu_seconds = served * cost,
                  .served_calls = served,
                  .admitted_calls = kept,
                  .backlog_calls = backlog_calls_});

    usage.seconds += seconds;
    usage.cpu_seconds += cpu_seconds;
    usage.offered_calls += offered;
    usage.kept_calls += kept;
    usage.most_backlog_calls = std::max(usage.most_backlog_calls, backlog_calls_);
  }

  bool queues_;
  std::mt19937_64 random_{1};
  double backlog_calls_ = 0;
  double lump_seconds_ = 0;
};

}  // namespace spillway
