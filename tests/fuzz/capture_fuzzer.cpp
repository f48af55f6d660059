// Any bytes as a capture. What the reader lets through must be safe for libscap to decode, and must
// not depend on how the bytes arrive.

#include <libscap/scap.h>
#include <libscap/scap_savefile.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <string>
#include <vector>

#include "agent/capture/errors.h"
#include "agent/capture/reader.h"
#include "tests/fuzz/require.h"

namespace spillway {
namespace {

constexpr std::size_t kEnoughBytes = 1 << 20;  // gzip within gzip can be all but endless

struct Reading {
  std::string blocks;
  std::uint64_t events = 0;
  std::string complaint;

  bool operator==(const Reading&) const = default;
};

void decode_as_libscap(std::string_view block) {
  block_header header{};
  std::memcpy(&header, block.data(), sizeof(header));
  const std::uint32_t type = header.block_type;
  const bool flagged = type == EVF_BLOCK_TYPE_V2 || type == EVF_BLOCK_TYPE_V2_LARGE;
  if (!flagged && type != EV_BLOCK_TYPE_V2 && type != EV_BLOCK_TYPE_V2_LARGE) return;
  block.remove_prefix(sizeof(header) + (flagged ? 6 : 2));
  const std::vector<char> copy(block.begin(), block.end() - 4);  // for the sanitizer to watch
  const auto* event = reinterpret_cast<const scap_evt*>(copy.data());
  if (event->type >= PPM_EVENT_MAX) return;
  require(event->len <= copy.size(), "an event lies within its block");
  std::array<scap_sized_buffer, PPM_MAX_EVENT_PARAMS> parameters{};
  const std::uint32_t count = scap_event_decode_params(event, parameters.data());
  for (const auto& [start, size] : std::span(parameters).first(count)) {
    require(static_cast<const char*>(start) - copy.data() + size <= event->len,
            "a parameter lies within its event");
  }
}

Reading read_all(std::string_view bytes, std::size_t most_at_once) {
  CaptureReader reader([&](std::span<char> buffer) {
    const std::size_t count = bytes.copy(buffer.data(), std::min(buffer.size(), most_at_once));
    bytes.remove_prefix(count);
    return count;
  });
  Reading reading;
  try {
    while (const std::optional<CaptureBlock> block = reader.next()) {
      require(reading.blocks.size() <= reader.position().offset,
              "the offset covers every block given");
      require(reading.events == reader.position().events, "every event is counted");
      if (reading.blocks.size() > kEnoughBytes) break;
      reading.blocks += block->bytes;
      if (block->role != CaptureBlock::Role::kEvent) continue;
      ++reading.events;
      decode_as_libscap(block->bytes);
    }
  } catch (const CaptureDamage& damage) {
    reading.complaint = damage.what();
  } catch (const CaptureRefusal& refusal) {
    reading.complaint = refusal.what();
    require(reading.events == 0, "a refusal comes before any event");
  }
  require(reading.complaint.find('\n') == std::string::npos, "a complaint is one line");
  return reading;
}

}  // namespace
}  // namespace spillway

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using spillway::read_all;
  using spillway::require;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  const spillway::Reading whole = read_all(bytes, size);
  require(read_all(bytes, 1 + size % 61) == whole, "the size of reads changes nothing");
  require(read_all(whole.blocks, whole.blocks.size()).blocks == whole.blocks,
          "what passed once passes again");
  return 0;
}
