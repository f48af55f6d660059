#include "agent/analyzer/series_budget.h"

#include <algorithm>

namespace spillway {
namespace {

// The lines that agent/export/metrics.cpp writes for each thing.
constexpr std::size_t kAgentLines = 61;  // and the host's, with every option on
constexpr std::size_t kProgramLines = 8;
constexpr std::size_t kOpenLines = 2;
constexpr std::size_t kConnectionLines = 2;
constexpr std::size_t kContainerLines = 17;
constexpr std::size_t kSyncLines = 2;
constexpr std::size_t kChannelLines = 4;
constexpr std::size_t kHistogramLines = kDurationBuckets + 2;
constexpr std::size_t kDetailLines = 4;

constexpr std::size_t kLargestProgram = kProgramLines + kOpenLines + kConnectionLines + kSyncLines +
                                        kChannelLines * kKinds.size() * kDirections.size();
constexpr std::size_t kMostPodsOnANode = 110;  // Kubernetes' default

// What named programs must leave: within limits, enough for each pod and its (other).
std::size_t held_for_others(std::size_t room, bool has_containers) {
  const std::size_t wanted =
      has_containers ? kMostPodsOnANode * (kLargestProgram + kContainerLines) : 0;
  return std::clamp(wanted, room * 3 / 10, room * 6 / 10);
}

bool is_used(const IoTotals& io) { return io.operations > 0 || io.bytes > 0; }

std::size_t used_channels(const Totals& totals) {
  return std::ranges::count_if(totals.io.values, is_used);
}

std::size_t lines_for(const Totals& totals) {
  return kProgramLines + (totals.syncs > 0 ? kSyncLines : 0) + (totals.opens > 0 ? kOpenLines : 0) +
         (totals.accepted_connections + totals.initiated_connections > 0 ? kConnectionLines : 0) +
         kChannelLines * used_channels(totals);
}

bool has_rows(const Detail& detail) {
  bool any = false;
  detail.visit(false, [&](std::string_view, const Estimate&) { any = true; });
  return any;
}

// With room for (other) and (unknown), which may appear at any time.
std::size_t detail_lines(const Program& program, std::size_t most_named) {
  std::size_t entries = 0;
  for (std::size_t channel = 0; channel < Program::kDetails; ++channel) {
    const Detail& detail = program.details[channel];
    // A sample can arrive an interval before the total that it is part of.
    if (!is_used(program.series.io.values[channel]) && !has_rows(detail)) continue;
    entries += 2 + std::min(detail.exported_count(), most_named);
  }
  return entries * kDetailLines;
}

// How many of the programs fit, from the first, and takes their lines out of `room`.
template <typename Lines>
std::size_t take_while_room(std::span<Program* const> programs, std::size_t& room, Lines lines) {
  std::size_t count = 0;
  for (; count < programs.size(); ++count) {
    const std::size_t needed = lines(*programs[count]);
    if (needed > room) break;
    room -= needed;
  }
  return count;
}

}  // namespace

SeriesBudget::SeriesBudget(std::size_t max_series)
    : room_(max_series - std::min(max_series, kAgentLines)) {}

std::size_t SeriesBudget::reservable() const { return room_ - std::min(room_, kLargestProgram); }

bool SeriesBudget::try_add(Program& program, const Totals& more, const Resources& resources) {
  has_containers_ |= !program.key.container_id.empty();
  Totals sum = program.series;
  sum += more;
  const std::size_t before = program.exported ? lines_for(program.series) : 0;
  const std::size_t needed = used_ - before + lines_for(sum);

  // The host's (other) is the last resort, so it must always fit.
  const bool is_other = program.key.name == kOtherName;
  if (needed > used_ && !(is_other && program.key.container_id.empty())) {
    const std::size_t room = reservable();
    if (needed > room - (is_other ? 0 : held_for_others(room, has_containers_))) return false;
  }
  used_ = needed;
  program.series = sum;
  program.recent_series_calls += more.calls;
  program.series_resources += resources;
  program.exported = true;
  return true;
}

void SeriesBudget::release(Program& program) {
  if (program.exported) used_ -= lines_for(program.series);
  program.exported = false;
}

bool SeriesBudget::try_add_container() {
  if (used_ + kContainerLines + kLargestProgram > room_) return false;
  used_ += kContainerLines;
  return true;
}

void SeriesBudget::release_container() { used_ -= kContainerLines; }

SeriesBudget::Extras SeriesBudget::fit_extras(std::span<Program* const> programs) const {
  Extras extras;
  const std::size_t spare = room_ - std::min(room_, used_);
  std::size_t room = spare / 2;
  extras.with_durations = take_while_room(programs, room, [](const Program& program) {
    return kHistogramLines * used_channels(program.series);
  });
  room += spare - spare / 2;

  // Halve the names per program until all fit. With none named, leave the quietest programs out.
  std::size_t most_named = Detail::kMostNamed;
  for (;; most_named /= 2) {
    std::size_t left = room;
    extras.with_details = take_while_room(
        programs, left, [&](const Program& program) { return detail_lines(program, most_named); });
    if (extras.with_details == programs.size() || most_named == 0) break;
  }
  for (Program* program : programs) {
    for (Detail& detail : program->details) detail.limit_named(most_named);
  }
  return extras;
}

}  // namespace spillway
