#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "filter/bpf/gate.h"
#include "filter/call.h"

struct ppm_evt_hdr;

namespace spillway {

// Null for one of Falco's events.
inline const gate_record* as_gate_record(const ppm_evt_hdr& event) {
  const auto* record = reinterpret_cast<const gate_record*>(&event);
  return record->type >= GATE_THREAD_RECORD ? record : nullptr;
}

// Views of the gate's records, valid until the next one is read from the rings.

class ThreadRecord {
 public:
  explicit ThreadRecord(const gate_record& header)
      : record_(reinterpret_cast<const gate_thread_record*>(&header)) {}

  const gate_thread_record* operator->() const { return record_; }
  std::string_view command_line() const;  // NUL after each argument
  std::string_view executable() const;
  std::string_view directory() const;

 private:
  const gate_thread_record* record_;
};

class CallRecord {
 public:
  explicit CallRecord(const gate_record& header)
      : record_(reinterpret_cast<const gate_call_record*>(&header)) {}

  const gate_call_record* operator->() const { return record_; }
  double weight() const { return double{GATE_KEEP_ALL} / record_->keep; }
  std::string_view path(std::size_t descriptor) const;

  // How many descriptors the call moved bytes through, or failed to: 0, 1 or 2.
  std::size_t transfer_count() const;
  Transfer transfer(std::size_t descriptor) const;

 private:
  const gate_call_record* record_;
};

}  // namespace spillway
