#include "filter/audit_ring.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include <algorithm>
#include <cmath>
#include <system_error>
#include <utility>

#include "filter/nanoseconds.h"
#include "filter/shared_memory.h"

namespace spillway {
namespace {

constexpr int kMostCallsAtOnce = 4096;

}  // namespace

ProtectedCall::ProtectedCall(const audit_record& record) : record_(record) {
  const char* next = reinterpret_cast<const char*>(&record + 1);
  for (std::size_t i = 0; i < texts_.size(); ++i) {
    texts_[i] = {next, record.text_bytes[i]};
    next += record.text_bytes[i];
  }
}

void AuditRing::Free::operator()(ring_buffer* ring) const { ring_buffer__free(ring); }

AuditRing::AuditRing(const Maps& maps) : maps_(maps), gaps_taken_ns_(clock_ns(CLOCK_BOOTTIME)) {
  // An error stops libbpf after the record that gave it.
  const auto on_record = [](void* context, void* record, std::size_t /*bytes*/) {
    AuditRing& self = *static_cast<AuditRing*>(context);
    (*self.visitor_)(ProtectedCall(*static_cast<audit_record*>(record)));
    return --self.calls_left_ > 0 ? 0 : -EAGAIN;
  };
  ring_.reset(ring_buffer__new(maps.ring_fd, on_record, this, nullptr));
  if (!ring_) throw std::system_error(errno, std::generic_category(), "cannot map the audit ring");
}

bool AuditRing::read(const CallVisitor& visit) {
  visitor_ = &visit;
  calls_left_ = kMostCallsAtOnce;
  return ring_buffer__consume(ring_.get()) == -EAGAIN;
}

void AuditRing::take_gaps(const GapVisitor& visit) {
  const int table = maps_.gaps_fds[current_gaps_];
  const int only = 0;
  audit_gap_key key{};
  if (bpf_map_get_next_key(table, nullptr, &key) == 0 &&
      bpf_map_update_elem(maps_.current_gaps_fd, &only, &maps_.gaps_fds[1 - current_gaps_],
                          BPF_ANY) == 0) {
    current_gaps_ = 1 - current_gaps_;
    audit_gap gap{};
    while (bpf_map_get_next_key(table, nullptr, &key) == 0 &&
           bpf_map_lookup_and_delete_elem(table, &key, &gap) == 0) {
      visit(key, gap);
    }
  }

  const std::uint64_t now_ns = clock_ns(CLOCK_BOOTTIME);
  for (std::uint32_t cause = 0; cause < AUDIT_CAUSES; ++cause) {
    const std::uint64_t total = load_shared(maps_.nameless[cause]);
    const std::uint64_t count = total - std::exchange(nameless_taken_[cause], total);
    if (count > 0) visit({0, 0, cause}, {count, gaps_taken_ns_, now_ns, {}, {}});
  }
  gaps_taken_ns_ = now_ns;
}

void AuditRing::set_allowance(double calls_per_second) const {
  store_shared(*maps_.price_ns, std::llround(double{kSecondNs} / calls_per_second));
}

}  // namespace spillway
