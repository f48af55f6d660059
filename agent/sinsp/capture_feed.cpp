#include "agent/sinsp/capture_feed.h"

#include <fcntl.h>
#include <libsinsp/sinsp.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <system_error>
#include <utility>

#include "agent/system/descriptor.h"
#include "filter/libscap.h"

// After libscap's other headers, which it needs and does not include.
#include <libscap/engine/savefile/savefile.h>

extern "C" void scap_clear_converter_storage();

namespace spillway {
namespace {

using Role = CaptureBlock::Role;

template <typename T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

std::string make_block(std::uint32_t type, const std::string& body) {
  const auto length = static_cast<std::uint32_t>(sizeof(block_header) + body.size() + sizeof(type));
  return bytes_of(block_header{type, length}) + body + bytes_of(length);
}

// libsinsp keeps a table by CPU for some filter fields, and indexes it with whatever an event says.
std::string machine_block(scap_machine_info machine) {
  machine.num_cpus = UINT16_MAX + 1;
  machine.hostname[sizeof(machine.hostname) - 1] = '\0';
  return make_block(MI_BLOCK_TYPE, bytes_of(machine));
}

// An event that means nothing, to follow each section's tables. libscap refuses a section without
// events, and libsinsp fetches the first one before its thread table is ready.
const std::string& opening_event() {
  static const std::string block =
      make_block(EV_BLOCK_TYPE_V2,
                 bytes_of(std::uint16_t{0}) + bytes_of(ppm_evt_hdr{.ts = 0,
                                                                   .tid = UINT64_MAX,
                                                                   .len = sizeof(ppm_evt_hdr),
                                                                   .type = PPME_SCAPEVENT_X,
                                                                   .nparams = 0}));
  return block;
}

// libscap opens nothing but a file, so it gets an empty capture to which the real one is "joined".
Descriptor empty_capture() {
  const section_header_block section{SHB_MAGIC, CURRENT_MAJOR_VERSION, CURRENT_MINOR_VERSION,
                                     UINT64_MAX};
  const std::string bytes =
      make_block(SHB_BLOCK_TYPE, bytes_of(section)) + machine_block({}) + opening_event();
  std::array<int, 2> ends{-1, -1};
  const bool piped = pipe2(ends.data(), O_CLOEXEC) == 0;
  Descriptor out(ends[0]);
  const Descriptor in(ends[1]);
  if (!piped || write(in.get(), bytes.data(), bytes.size()) < 0) {
    throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
  }
  return out;
}

}  // namespace

CaptureFeed::CaptureFeed(sinsp& inspector, CaptureReader& reader) : reader_(reader) {
  callbacks_.handle = this;
  callbacks_.read = [](scap_reader_t* self, void* into, std::uint32_t count) {
    auto* feed = static_cast<CaptureFeed*>(self->handle);
    return static_cast<int>(feed->take(static_cast<char*>(into), count));
  };
  // libscap seeks only to skip the rest of an entry, and looks only at whether that failed.
  callbacks_.seek = [](scap_reader_t* self, std::int64_t count, int whence) -> std::int64_t {
    if (whence != SEEK_CUR || count < 0) return -1;
    const auto wanted = static_cast<std::size_t>(count);
    return static_cast<CaptureFeed*>(self->handle)->take(nullptr, wanted) == wanted ? 0 : -1;
  };
  callbacks_.tell = callbacks_.offset = [](scap_reader_t* self) {
    auto* feed = static_cast<CaptureFeed*>(self->handle);
    return static_cast<std::int64_t>(feed->reader_.position().offset);
  };
  callbacks_.error = [](scap_reader_t* /*self*/, int* number) {
    *number = 0;
    return "";
  };
  callbacks_.close = [](scap_reader_t* /*self*/) { return 0; };

  inspector.open_savefile("", empty_capture().release());
  auto* engine = static_cast<savefile_engine*>(inspector.get_scap_handle()->m_engine.m_handle);
  scap_reader_t* original = std::exchange(engine->m_reader, &callbacks_);
  original->close(original);
}

void CaptureFeed::check_end() const {
  if (failure_) std::rethrow_exception(failure_);
}

std::size_t CaptureFeed::take(char* into, std::size_t count) noexcept {
  std::size_t taken = 0;
  while (taken < count && (!unread_.empty() || refill())) {
    const std::size_t part = std::min(count - taken, unread_.size());
    if (into) std::memcpy(into + taken, unread_.data(), part);
    unread_.remove_prefix(part);
    taken += part;
  }
  return taken;
}

bool CaptureFeed::refill() {
  unread_ = std::exchange(queued_, {});
  if (!unread_.empty()) return true;

  std::optional<CaptureBlock> block;
  try {
    if (!ended_) block = reader_.next();
  } catch (...) {  // it must not unwind through libscap, which is C
    failure_ = std::current_exception();
  }
  ended_ = !block;
  const Role role = block ? block->role : Role::kIgnored;
  if (block) unread_ = block->bytes;

  if (role == Role::kMachine) {
    scap_machine_info machine;
    std::memcpy(&machine, unread_.data() + sizeof(block_header), sizeof(machine));
    unread_ = machine_ = machine_block(machine);
  } else if (role != Role::kTable) {
    if (in_tables_) queued_ = std::exchange(unread_, opening_event());
    in_tables_ = role == Role::kSection;
    // libscap keeps enter events in a global, and would pair them with another capture's exits.
    if (role == Role::kSection) scap_clear_converter_storage();
  }
  return !unread_.empty();
}

}  // namespace spillway
