#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "agent/analyzer/detail.h"
#include "agent/analyzer/snapshot.h"
#include "filter/call.h"
#include "filter/totals.h"

namespace spillway {

// Who made a call, as metrics tell them apart.
struct ProgramKey {
  std::string name;
  std::string container_id;
  std::string systemd_unit{};  // only on the host

  auto operator<=>(const ProgramKey&) const = default;
};

// All that is known of the processes that have one name in one container.
struct Program {
  // Detail is kept for files and for the network, in both directions.
  static constexpr std::size_t kDetails = 2 * kDirections.size();

  ProgramKey key;
  // The key as numbers, for policies to group by. The host's container number is 0.
  std::uint64_t number = 0;
  std::uint64_t container_number = 0;

  Totals fresh;         // added by the event path, and taken by the analyzer's next `settle`
  Totals totals;        // since the agent started
  Resources resources;  // at the last census
  std::array<Detail, kDetails> details;
  double last_active_seconds = 0;
  bool unsettled = false;  // its details have samples or a surplus to share out

  // Its counters in Prometheus: without what was folded into (other), or for (other), with it.
  Totals series;
  Resources series_resources;
  CallCounts recent_series_calls;
  bool exported = false;
  bool ever_folded = false;  // its details then no longer add up to its series

  void add_sample(const Transfer& transfer);
  std::size_t names() const;  // that its details remember
  void settle_details(double now_seconds, bool last);
  void describe_details(bool with_expired, ProgramSnapshot& snapshot) const;
};

}  // namespace spillway
