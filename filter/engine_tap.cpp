#include "filter/engine_tap.h"

#include <libpman.h>

#include "filter/libscap.h"

namespace spillway {
namespace {

// Odd, so that enters and exits take turns.
constexpr std::uint32_t kTimeOneIn = 61;
// Anything longer is the scheduler's doing, or the pause between two ticks.
constexpr double kLongestParseSeconds = 20e-6;
// The caller must get to check its clock even while every event is being shed.
constexpr int kMostShedInARow = 256;

EngineTap* current_tap = nullptr;

}  // namespace

EngineTap::EngineTap(scap* handle, EventFilter& filter)
    : handle_(handle),
      filter_(filter),
      original_(handle->m_vtable),
      replacement_(std::make_unique<scap_vtable>(*original_)),
      live_(original_->savefile_ops == nullptr) {
  current_tap = this;
  replacement_->next = [](scap_engine_handle, scap_evt** event, std::uint16_t* ring,
                          std::uint32_t* flags) { return current_tap->next(event, ring, flags); };
  handle_->m_vtable = replacement_.get();
}

EngineTap::~EngineTap() {
  handle_->m_vtable = original_;
  current_tap = nullptr;
}

std::int32_t EngineTap::next(ppm_evt_hdr** event, std::uint16_t* ring, std::uint32_t* flags) {
  if (until_timed_ == 0) time_the_parser();
  for (int shed = 0; shed < kMostShedInARow; ++shed) {
    if (const std::int32_t status = read(event, ring, flags); status != SCAP_SUCCESS) return status;
    if (!filter_.admit(**event)) continue;
    if (--until_timed_ == 0) admitted_at_ = std::chrono::steady_clock::now();
    return SCAP_SUCCESS;
  }
  return SCAP_FILTERED_EVENT;
}

// The live engine's own `next` sleeps when the rings are empty, and waking up that often costs
// more than parsing. The agent sleeps between ticks instead.
std::int32_t EngineTap::read(ppm_evt_hdr** event, std::uint16_t* ring, std::uint32_t* flags) {
  if (!live_) return original_->next(handle_->m_engine, event, ring, flags);
  pman_consume_first_event(reinterpret_cast<void**>(event), reinterpret_cast<std::int16_t*>(ring));
  *flags = 0;
  return *event ? SCAP_SUCCESS : SCAP_TIMEOUT;
}

void EngineTap::time_the_parser() {
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - admitted_at_;
  if (took.count() < kLongestParseSeconds) {
    seconds_per_event_ += (took.count() - seconds_per_event_) / 128;
  }
  until_timed_ = kTimeOneIn;
}

}  // namespace spillway
