#include "agent/capture/event_check.h"

#include <libscap/scap.h>

namespace spillway {
namespace {

// libscap brings some old exit events up to date by appending their enter's parameters, in a buffer
// of 64 KiB. Those are a few integers, and the probes cut an exit's data at 65,000 bytes.
constexpr std::size_t kLongestConvertedEnter = 128;
constexpr std::size_t kLongestConvertedExit = 65535 - kLongestConvertedEnter;

// libscap's method: the largest number of parameters whose lengths add up.
std::size_t infer_parameter_count(const Fields& event, const ppm_event_info& info) {
  for (std::size_t count = info.nparams + 1; count-- > 0;) {
    std::size_t bytes = count * sizeof(std::uint16_t);
    if (bytes > event.left()) continue;
    Fields lengths = event;
    for (std::size_t i = 0; i < count; ++i) bytes += lengths.take<std::uint16_t>();
    if (bytes == event.left()) return count;
    if (bytes < event.left()) break;
  }
  event.fail("its parameters do not add up to its length");
}

// libsinsp checks the size of a number or a string itself. In these it goes by the first field.
void check_parameter(Fields value, ppm_param_type type) {
  if (value.left() == 0) return;
  if (type == PT_FDLIST) value.take(value.take<std::uint16_t>() * std::size_t{8 + 2});
  if (type != PT_SOCKADDR && type != PT_SOCKTUPLE) return;
  const std::size_t ends = type == PT_SOCKTUPLE ? 2 : 1;
  const auto family = value.take<std::uint8_t>();
  if (family == PPM_AF_INET) value.take(ends * (4 + 2));
  if (family == PPM_AF_INET6) value.take(ends * (16 + 2));
  if (family == PPM_AF_UNIX && type == PT_SOCKTUPLE) value.take(ends * 8);
}

}  // namespace

void check_event(Fields body, int version) {
  const std::size_t header_bytes = sizeof(ppm_evt_hdr) - (version == 1 ? sizeof(std::uint32_t) : 0);
  Fields header = body.part(header_bytes);
  header.take(2 * 8);  // time, tid
  std::size_t length = header.take<std::uint32_t>();
  const auto type = header.take<std::uint16_t>();
  if (type >= PPM_EVENT_MAX) return;  // from a newer probe; libscap skips it
  const ppm_event_info& info = scap_get_event_info_table()[type];

  // Their writer counted three bytes too many, and libscap takes them off.
  const bool overstated =
      version == 1 && (type == PPME_NOTIFICATION_E || type == PPME_INFRASTRUCTURE_EVENT_E);
  const std::size_t excess = overstated ? 3 : 0;
  if (length < header_bytes + excess) body.fail("it is shorter than its own header");
  length -= excess;
  if ((info.flags & EF_TMP_CONVERTER_MANAGED) &&
      length > (PPME_IS_ENTER(type) ? kLongestConvertedEnter : kLongestConvertedExit)) {
    body.fail(fmt::format("{} bytes are too many for {}", length, info.name));
  }
  Fields event = body.part(length - header_bytes);  // padding and comments may follow

  const std::size_t count =
      version == 1 ? infer_parameter_count(event, info) : header.take<std::uint32_t>();
  if (count > PPM_MAX_EVENT_PARAMS) event.fail(fmt::format("it claims {} parameters", count));
  const bool wide = (info.flags & EF_LARGE_PAYLOAD) != 0;
  Fields lengths = event.part(count * (wide ? sizeof(std::uint32_t) : sizeof(std::uint16_t)));
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t bytes = wide ? lengths.take<std::uint32_t>() : lengths.take<std::uint16_t>();
    check_parameter(event.part(bytes), i < info.nparams ? info.params[i].type : PT_NONE);
  }
}

}  // namespace spillway
