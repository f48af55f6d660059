#include "agent/audit/scribe.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "agent/system/text.h"
#include "filter/nanoseconds.h"
#include "filter/shared_memory.h"

namespace spillway {
namespace {

constexpr std::uint64_t kBetweenWarningsNs = 600 * kSecondNs;

}  // namespace

void AuditScribe::add(const ProtectedCall& call) {
  ++calls_added_;
  ++(append(translator_.translate(call), 1) ? unsealed_calls_ : counts_.lost);
  if (!failing_ && writer_.has_full_block()) seal();
}

void AuditScribe::add(const audit_gap_key& key, const audit_gap& gap) {
  append(translator_.translate(key, gap), gap.count);
  (key.cause == AUDIT_OVER_ALLOWANCE ? counts_.withheld : counts_.lost) += gap.count;
  if (gap.last_ns < next_warning_ns_) return;
  next_warning_ns_ = gap.last_ns + kBetweenWarningsNs;
  const std::string_view program = text_of(gap.process.program);
  spdlog::warn("the audit trail has a gap of {} calls by {}; {}", gap.count,
               gap.process.pid == 0 ? "many processes"
                                    : fmt::format("{} ({})", printable(program), gap.process.pid),
               key.cause == AUDIT_OVER_ALLOWANCE
                   ? "if that is honest work, raise audit.calls_per_second"
                   : "the agent fell behind, so give it more CPU or a faster disk");
}

bool AuditScribe::append(const v1::AuditRecord& record, std::uint64_t calls) {
  if (!disk_gap_.has_gap() && writer_.append(record)) return true;
  v1::AuditGap& gap = *disk_gap_.mutable_gap();
  if (gap.count() == 0) gap.set_first_ns(record.time_ns());
  gap.set_cause(v1::AuditGap::DISK);
  gap.set_count(gap.count() + calls);
  gap.set_last_ns(record.time_ns());
  disk_gap_.set_time_ns(record.time_ns());
  return false;
}

void AuditScribe::append_disk_gap() {
  if (disk_gap_.has_gap() && writer_.append(disk_gap_)) disk_gap_.Clear();
}

void AuditScribe::seal() {
  translator_.read_clock();
  try {
    writer_.seal();
    counts_.recorded += std::exchange(unsealed_calls_, 0);
    append_disk_gap();
    if (std::exchange(failing_, false)) spdlog::info("the audit trail can be written again");
  } catch (const audit::TrailError& error) {
    ++counts_.write_failures;
    if (!std::exchange(failing_, true)) spdlog::error("{}", printable(error.what()));
  }
  counts_.blocks = writer_.sealed_blocks();
  while (const auto warning = writer_.take_warning()) spdlog::warn("{}", printable(*warning));
}

void AuditScribe::close() {
  try {
    writer_.seal();
    append_disk_gap();
    writer_.close();
  } catch (const audit::TrailError&) {
    // The disk may have taken some blocks before it filled.
    const std::uint64_t unsealed = std::min(unsealed_calls_, writer_.pending_records());
    counts_.lost += unsealed;
    counts_.recorded += unsealed_calls_ - unsealed;
    throw;
  }
  counts_.recorded += std::exchange(unsealed_calls_, 0);
  counts_.blocks = writer_.sealed_blocks();
}

}  // namespace spillway
