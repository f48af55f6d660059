#pragma once

#include <chrono>
#include <cstddef>
#include <iterator>
#include <map>
#include <optional>
#include <utility>

#include "agent/analyzer/container_info.h"

namespace spillway {

struct Lookup {
  ContainerSighting sighting;
  unsigned failures = 0;
};

// When to ask about which container. A runtime lists a container a little after its first process
// starts, and may itself be down, so the n-th failure is retried after kFirstDelay * 2^(n-1).
class LookupQueue {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr std::size_t kCapacity = 4096;
  static constexpr std::chrono::milliseconds kFirstDelay{500};
  static constexpr unsigned kMostRetries = 13;  // 68 minutes in all

  void add(ContainerSighting sighting, Clock::time_point now) {
    schedule({.sighting = std::move(sighting)}, now);
  }

  void retry(Lookup lookup, Clock::time_point now) {
    if (lookup.failures == kMostRetries) return;
    const Clock::time_point due = now + kFirstDelay * (1U << lookup.failures);
    ++lookup.failures;
    schedule(std::move(lookup), due);
  }

  std::optional<Lookup> take_due(Clock::time_point now) {
    if (by_due_.empty() || by_due_.begin()->first > now) return std::nullopt;
    return std::move(by_due_.extract(by_due_.begin()).mapped());
  }

  [[nodiscard]] std::optional<Clock::time_point> next_due() const {
    if (by_due_.empty()) return std::nullopt;
    return by_due_.begin()->first;
  }

 private:
  // A full queue gives up the lookup that is due last, which is the least likely to succeed.
  void schedule(Lookup lookup, Clock::time_point due) {
    by_due_.emplace(due, std::move(lookup));
    if (by_due_.size() > kCapacity) by_due_.erase(std::prev(by_due_.end()));
  }

  std::multimap<Clock::time_point, Lookup> by_due_;
};

}  // namespace spillway
