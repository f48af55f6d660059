#pragma once

#include <cstdint>
#include <optional>
#include <vector>

struct ppm_evt_hdr;

namespace spillway {

// What one of Falco's event types means to the LS Filter.
struct EventRole {
  enum Part : std::uint8_t {
    kNone,
    kIoEnter,
    kIoExit,
    kMessagesEnter,  // sendmmsg and recvmmsg: no descriptor here, and then an exit per message
    kMessagesExit,
    kLifecycleEnter,
    kOpenExit,
    kAcceptExit,
    kConnectExit,
    kGenericEnter,  // a syscall that Falco has no event for; the first parameter says which
    kGenericExit,
  };
  static constexpr std::int8_t kNoParameter = -1;
  static constexpr std::int8_t kSomeFile = -2;  // the descriptor is not in the event, but is a file

  Part part = kNone;
  bool sampled_by_falco = false;
  bool writes = false;
  // The parameters that hold the descriptors which are read and written.
  std::int8_t read_fd = kNoParameter;
  std::int8_t write_fd = kNoParameter;
};

// By event type, older versions of each event included.
std::vector<EventRole> make_event_roles();

enum class GenericCall : std::uint8_t { kUnmonitored, kSync, kMonitored };

GenericCall classify_generic_call(const ppm_evt_hdr& event);

// Empty for the events that a tracer adds of its own, whose times may be anything.
std::optional<std::uint64_t> time_of_call(const ppm_evt_hdr& event);

// Empty if the event has no such integer parameter.
std::optional<std::int64_t> integer_parameter(const ppm_evt_hdr& event, int index);

}  // namespace spillway
