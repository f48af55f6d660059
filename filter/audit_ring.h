#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "filter/bpf/audit.h"

struct ring_buffer;

namespace spillway {

// What the gate is to protect.
struct Protection {
  std::vector<std::string> sets;
  double calls_per_second = 0;  // each process's allowance
};

// A view of one record in the ring.
class ProtectedCall {
 public:
  explicit ProtectedCall(const audit_record& record);

  const audit_record& record() const { return record_; }
  std::string_view text(audit_text which) const { return texts_[which]; }

 private:
  const audit_record& record_;
  std::array<std::string_view, AUDIT_TEXTS> texts_;
};

// The agent's end of filter/bpf/audit_calls.h. It is for one thread, which need not be the gate's.
class AuditRing {
 public:
  struct Maps {
    int ring_fd;
    int current_gaps_fd;
    std::array<int, 2> gaps_fds;
    std::span<__u64, AUDIT_CAUSES> nameless;
    __s64* price_ns;
  };

  // Whose the calls were is not known if `gap.process.pid` is 0.
  using GapVisitor = std::function<void(const audit_gap_key& key, const audit_gap& gap)>;
  using CallVisitor = std::function<void(const ProtectedCall& call)>;

  explicit AuditRing(const Maps& maps);

  // Readable once much is waiting.
  int fd() const { return maps_.ring_fd; }

  // Visits up to a few thousand calls. False if the ring is then empty.
  bool read(const CallVisitor& visit);

  // Every call without a record is in exactly one gap. If there are any, this sleeps until no CPU
  // is still counting.
  void take_gaps(const GapVisitor& visit);

  void set_allowance(double calls_per_second) const;

 private:
  struct Free {
    void operator()(ring_buffer* ring) const;
  };

  Maps maps_;
  std::unique_ptr<ring_buffer, Free> ring_;
  const CallVisitor* visitor_ = nullptr;
  int calls_left_ = 0;
  std::size_t current_gaps_ = 0;
  std::array<std::uint64_t, AUDIT_CAUSES> nameless_taken_{};
  std::uint64_t gaps_taken_ns_;
};

}  // namespace spillway
