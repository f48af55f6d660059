#include "filter/ledger.h"

#include <bpf/bpf.h>

#include <bit>

#include "filter/nanoseconds.h"
#include "filter/shared_memory.h"

namespace spillway {
namespace {

using namespace std::chrono_literals;

constexpr auto kIdleBeforeRetiring = 60s;
constexpr auto kQuarantine = 500ms;

static_assert(kDurationBuckets == GATE_DURATION_BUCKETS);
static_assert(PerChannel<int>::index(Kind::kIpc, Direction::kWrite) == GATE_IPC * 2 + 1);

using Counters = std::array<__u64, sizeof(gate_shard) / sizeof(__u64)>;

Totals to_totals(const gate_shard& shard) {
  Totals totals;
  totals.calls = {shard.calls[GATE_KEPT], shard.calls[GATE_SHED], shard.calls[GATE_LOST]};
  totals.syncs = static_cast<double>(shard.syncs);
  totals.sync_seconds = to_seconds(shard.sync_nanoseconds);
  totals.opens = static_cast<double>(shard.opens);
  totals.open_errors = static_cast<double>(shard.open_errors);
  totals.accepted_connections = static_cast<double>(shard.accepted_connections);
  totals.initiated_connections = static_cast<double>(shard.initiated_connections);
  totals.cpu_seconds = to_seconds(shard.cpu_nanoseconds);
  for (std::size_t i = 0; i < GATE_CHANNELS; ++i) {
    const gate_channel& channel = shard.channels[i];
    IoTotals& io = totals.io.values[i];
    io.bytes = static_cast<double>(channel.bytes);
    io.errors = static_cast<double>(channel.errors);
    io.seconds = to_seconds(channel.nanoseconds);
    for (std::size_t bucket = 0; bucket < kDurationBuckets; ++bucket) {
      io.durations[bucket] = static_cast<double>(channel.durations[bucket]);
      io.operations += io.durations[bucket];
    }
  }
  return totals;
}

}  // namespace

Ledger::Ledger(LedgerMaps maps) : maps_(std::move(maps)), slots_(GATE_SLOTS) {
  for (std::uint32_t index = 0; index < GATE_SLOTS; ++index) {
    raise_generation(index);
    if (index != GATE_OVERFLOW_SLOT) release(index);
  }
}

void Ledger::harvest(std::vector<Change>& changes) {
  changes.clear();
  for (std::uint32_t index = 0; index < GATE_SLOTS; ++index) {
    if (load_shared(maps_.changed[index]) == 0) continue;
    std::atomic_ref(maps_.changed[index]).store(0);  // before reading, or an addition could hide
    Slot& slot = slots_[index];
    if (index == GATE_OVERFLOW_SLOT) {
      raise_generation(index);  // sends its threads to look for a slot of their own again
    } else if (slot.state != State::kRetiring) {
      if (slot.state == State::kFree) in_use_.push_back(index);
      slot.state = State::kChanged;
    }
    changes.push_back({{index, slot.generation}, to_totals(take_difference(index))});
  }
}

gate_shard Ledger::take_difference(std::uint32_t index) {
  Counters sum{};
  for (unsigned shard = 0; shard < maps_.shards_per_slot; ++shard) {
    auto* counters = reinterpret_cast<__u64*>(maps_.shards.get() +
                                              std::size_t{index} * maps_.shards_per_slot + shard);
    for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += load_shared(counters[i]);
  }
  std::unique_ptr<gate_shard>& harvested = slots_[index].harvested;
  if (!harvested) harvested = std::make_unique<gate_shard>();
  const auto before = std::bit_cast<Counters>(*harvested);
  *harvested = std::bit_cast<gate_shard>(sum);
  for (std::size_t i = 0; i < sum.size(); ++i) sum[i] -= before[i];
  return std::bit_cast<gate_shard>(sum);
}

std::vector<std::uint32_t> Ledger::recycle(std::chrono::steady_clock::time_point now) {
  std::vector<std::uint32_t> freed;
  const bool crowded = in_use_.size() > GATE_SLOTS / 4;
  std::erase_if(in_use_, [&](std::uint32_t index) {
    Slot& slot = slots_[index];
    if (slot.state == State::kChanged) {
      slot.state = State::kIdle;
      slot.since = now;
    } else if (slot.state == State::kIdle && (crowded || now - slot.since > kIdleBeforeRetiring)) {
      // A slot that was never issued can seem used, if a CPU stalled through a whole quarantine.
      // It is in the queue of free slots already.
      slot.state = withdraw(index) ? State::kRetiring : State::kFree;
      slot.since = now;
    } else if (slot.state == State::kRetiring && now - slot.since > kQuarantine &&
               load_shared(maps_.changed[index]) == 0) {
      release(index);
      freed.push_back(index);
    }
    return slot.state == State::kFree;
  });
  return freed;
}

bool Ledger::withdraw(std::uint32_t index) const {
  const gate_slot_label label = raw_label(index);
  __u64 ticket = 0;
  if (bpf_map_lookup_elem(maps_.slots_fd, &label.key, &ticket) != 0 ||
      static_cast<std::uint32_t>(ticket) != index) {
    return false;
  }
  bpf_map_delete_elem(maps_.slots_fd, &label.key);
  raise_generation(index);
  return true;
}

void Ledger::raise_generation(std::uint32_t index) const {
  store_shared(maps_.generations[index], std::max(maps_.generations[index] + 1, 1U));
}

void Ledger::release(std::uint32_t index) {
  slots_[index].state = State::kFree;
  slots_[index].generation = maps_.generations[index];
  bpf_map_update_elem(maps_.free_slots_fd, nullptr, &index, BPF_ANY);
}

void Ledger::keep(SlotId slot) {
  State& state = slots_.at(slot.index).state;
  if (state == State::kIdle && is_current(slot)) state = State::kChanged;
}

bool Ledger::is_current(SlotId slot) const {
  return slot.index == GATE_OVERFLOW_SLOT || slots_.at(slot.index).generation == slot.generation;
}

gate_slot_label Ledger::raw_label(std::uint32_t index) const {
  gate_slot_label label{};
  bpf_map_lookup_elem(maps_.labels_fd, &index, &label);
  return label;
}

SlotLabel Ledger::label(std::uint32_t index) const {
  const gate_slot_label label = raw_label(index);
  return {std::string(text_of(label.key.program)),
          {std::string(text_of(label.cgroups[0])), std::string(text_of(label.cgroups[1]))}};
}

}  // namespace spillway
