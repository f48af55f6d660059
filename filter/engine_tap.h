#pragma once

#include <chrono>
#include <cstdint>
#include <memory>

struct ppm_evt_hdr;
struct scap;
struct scap_vtable;

namespace spillway {

class EventFilter {
 public:
  virtual ~EventFilter() = default;

  // Whether libsinsp should parse the event.
  virtual bool admit(const ppm_evt_hdr& event) = 0;

  // How many calls the event last admitted stands for, because of this filter.
  virtual double weight() const { return 1; }
};

// Puts a filter between libscap's engine and libsinsp by replacing `next` in the engine's vtable.
// That entry carries no context, so there can be one tap at a time.
class EngineTap {
 public:
  EngineTap(scap* handle, EventFilter& filter);
  ~EngineTap();
  EngineTap(const EngineTap&) = delete;
  EngineTap& operator=(const EngineTap&) = delete;

  EventFilter& filter() const { return filter_; }

  // A running mean of the time from admitting an event to being asked for the next.
  double seconds_per_admitted_event() const { return seconds_per_event_; }

 private:
  std::int32_t next(ppm_evt_hdr** event, std::uint16_t* ring, std::uint32_t* flags);
  std::int32_t read(ppm_evt_hdr** event, std::uint16_t* ring, std::uint32_t* flags);
  void time_the_parser();

  scap* handle_;
  EventFilter& filter_;
  const scap_vtable* original_;
  std::unique_ptr<scap_vtable> replacement_;
  bool live_;

  std::uint32_t until_timed_ = 1;
  std::chrono::steady_clock::time_point admitted_at_;
  double seconds_per_event_ = 250e-9;
};

}  // namespace spillway
