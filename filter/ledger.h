#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "filter/bpf/gate.h"
#include "filter/totals.h"

namespace spillway {

struct LedgerMaps {
  std::shared_ptr<gate_shard> shards;
  unsigned shards_per_slot = 1;
  __u32* generations = nullptr;
  __u8* changed = nullptr;
  int labels_fd = -1;
  int slots_fd = -1;
  int free_slots_fd = -1;
};

// A slot during one tenancy.
struct SlotId {
  std::uint32_t index = 0;
  std::uint32_t generation = 0;
};

struct SlotLabel {
  std::string program;
  std::array<std::string, 2> cgroups;  // v2, then the deepest of v1
};

// The agent's half of the gate's exact totals. A slot that falls idle is taken back in two steps.
// Raising its generation turns the threads that remember it away. A later harvest collects what
// was added in that very moment, and only then is the slot free.
class Ledger {
 public:
  struct Change {
    SlotId slot;
    Totals totals;
  };

  explicit Ledger(LedgerMaps maps);

  // Replaces `changes` with what was added since the last harvest.
  void harvest(std::vector<Change>& changes);

  // Call after a harvest, once nothing refers to the slots of earlier ones.
  // Returns the slots that it freed.
  std::vector<std::uint32_t> recycle(std::chrono::steady_clock::time_point now);

  // Keeps an idle slot from being taken back, because a live thread belongs to it.
  void keep(SlotId slot);

  // False once the slot has been freed, after which its label is another program's.
  bool is_current(SlotId slot) const;
  SlotLabel label(std::uint32_t index) const;

 private:
  enum class State : std::uint8_t { kFree, kChanged, kIdle, kRetiring };

  struct Slot {
    State state = State::kFree;
    std::uint32_t generation = 1;
    std::chrono::steady_clock::time_point since;
    std::unique_ptr<gate_shard> harvested;  // counters are never reset, only subtracted
  };

  gate_shard take_difference(std::uint32_t index);
  gate_slot_label raw_label(std::uint32_t index) const;
  bool withdraw(std::uint32_t index) const;
  void raise_generation(std::uint32_t index) const;
  void release(std::uint32_t index);

  LedgerMaps maps_;
  std::vector<Slot> slots_;
  std::vector<std::uint32_t> in_use_;
};

}  // namespace spillway
