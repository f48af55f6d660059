#pragma once

#include <spillway/v1/audit.pb.h>

#include <cstdint>

#include "agent/analyzer/snapshot.h"
#include "agent/audit/translator.h"
#include "audit/writer.h"

namespace spillway {

// Writes calls and gaps into the trail, and accounts for each call, also while the disk is full.
class AuditScribe {
 public:
  explicit AuditScribe(audit::TrailWriter& writer) : writer_(writer) {}

  void add(const ProtectedCall& call);
  void add(const audit_gap_key& key, const audit_gap& gap);

  // A failure is logged, and leaves the records for the next time.
  void seal();

  // Seals a stop record too. Throws audit::TrailError, with what was pending counted as lost.
  void close();

  const AuditCounts& counts() const { return counts_; }
  std::uint64_t calls_added() const { return calls_added_; }

 private:
  bool append(const v1::AuditRecord& record, std::uint64_t calls);
  void append_disk_gap();

  audit::TrailWriter& writer_;
  AuditTranslator translator_;
  AuditCounts counts_;
  std::uint64_t calls_added_ = 0;
  std::uint64_t unsealed_calls_ = 0;
  v1::AuditRecord disk_gap_;  // the calls that found the writer's memory full too
  std::uint64_t next_warning_ns_ = 0;
  bool failing_ = false;
};

}  // namespace spillway
