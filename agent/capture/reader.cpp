#include "agent/capture/reader.h"

#include <libscap/scap.h>
#include <libscap/scap_savefile.h>

#include <algorithm>
#include <array>
#include <utility>

#include "agent/capture/event_check.h"
#include "agent/capture/gunzip.h"
#include "agent/capture/table_checks.h"

namespace spillway {
namespace {

using Role = CaptureBlock::Role;

constexpr std::size_t kMostGzipLayers = 4;
constexpr std::size_t kFrameBytes = sizeof(block_header) + sizeof(std::uint32_t);
constexpr std::string_view kSectionType = "\n\r\r\n";
constexpr FileKind kPackets{"a pcapng of network packets", kGiveSyscalls};

// What the blocks of one family have in common.
struct Family {
  Role role;
  std::string_view name;
  void (*check)(Fields body, int version);
  std::size_t most_bytes = 16 << 20;
};

void check_nothing(Fields /*body*/, int /*version*/) {}
void check_section(Fields body, int /*version*/) { body.take<section_header_block>(); }
void check_machine(Fields body, int /*version*/) { body.take<scap_machine_info>(); }

// An event follows its CPU's number, and in some blocks flags.
template <std::size_t kPrefixBytes>
void check_event_after(Fields body, int version) {
  body.take(kPrefixBytes);
  check_event(body, version);
}

constexpr std::size_t kMostEventBytes = 65536 + sizeof(block_header);  // libscap's buffer
constexpr Family kSection{Role::kSection, "the section header", check_section};
constexpr Family kMachine{Role::kMachine, "the machine's description", check_machine};
constexpr Family kProcesses{Role::kTable, "the process list", check_processes, 256 << 20};
constexpr Family kDescriptors{Role::kTable, "a descriptor list", check_descriptors, 256 << 20};
constexpr Family kInterfaces{Role::kTable, "the interface list", check_interfaces};
constexpr Family kUsers{Role::kTable, "the user list", check_users};
constexpr Family kEvent{Role::kEvent, "an event", check_event_after<2>, kMostEventBytes};
constexpr Family kFlaggedEvent{Role::kEvent, "an event", check_event_after<6>, kMostEventBytes};
constexpr Family kLargeEvent{Role::kEvent, "an event", check_event_after<2>, 64 << 20};
constexpr Family kLargeFlaggedEvent{Role::kEvent, "an event", check_event_after<6>, 64 << 20};
constexpr Family kInterface{Role::kIgnored, "a network interface", check_nothing};
constexpr Family kPacket{Role::kIgnored, "a packet", check_nothing};
constexpr Family kNote{Role::kIgnored, "a block of Wireshark's", check_nothing};
constexpr Family kUnknown{Role::kIgnored, "a block of unknown type", check_nothing};

struct BlockType {
  std::uint32_t code;
  const Family* family;
  int version = 1;
};

// The commonest come first.
constexpr auto kBlockTypes = std::to_array<BlockType>({
    {EV_BLOCK_TYPE_V2, &kEvent, 2},
    {EVF_BLOCK_TYPE_V2, &kFlaggedEvent, 2},
    {EV_BLOCK_TYPE, &kEvent},
    {EVF_BLOCK_TYPE, &kFlaggedEvent},
    {EV_BLOCK_TYPE_INT, &kEvent},
    {EV_BLOCK_TYPE_V2_LARGE, &kLargeEvent, 2},
    {EVF_BLOCK_TYPE_V2_LARGE, &kLargeFlaggedEvent, 2},
    {SHB_BLOCK_TYPE, &kSection},
    {MI_BLOCK_TYPE, &kMachine},
    {MI_BLOCK_TYPE_INT, &kMachine},
    {PL_BLOCK_TYPE_V1, &kProcesses},
    {PL_BLOCK_TYPE_V1_INT, &kProcesses},
    {PL_BLOCK_TYPE_V2, &kProcesses, 2},
    {PL_BLOCK_TYPE_V2_INT, &kProcesses, 2},
    {PL_BLOCK_TYPE_V3, &kProcesses, 3},
    {PL_BLOCK_TYPE_V3_INT, &kProcesses, 3},
    {PL_BLOCK_TYPE_V4, &kProcesses, 4},
    {PL_BLOCK_TYPE_V5, &kProcesses, 5},
    {PL_BLOCK_TYPE_V6, &kProcesses, 6},
    {PL_BLOCK_TYPE_V7, &kProcesses, 7},
    {PL_BLOCK_TYPE_V8, &kProcesses, 8},
    {PL_BLOCK_TYPE_V9, &kProcesses, 9},
    {FDL_BLOCK_TYPE, &kDescriptors},
    {FDL_BLOCK_TYPE_INT, &kDescriptors},
    {FDL_BLOCK_TYPE_V2, &kDescriptors, 2},
    {IL_BLOCK_TYPE, &kInterfaces},
    {IL_BLOCK_TYPE_INT, &kInterfaces},
    {IL_BLOCK_TYPE_V2, &kInterfaces, 2},
    {UL_BLOCK_TYPE, &kUsers},
    {UL_BLOCK_TYPE_INT, &kUsers},
    {UL_BLOCK_TYPE_V2, &kUsers, 2},
    // The rest are pcapng's own.
    {1, &kInterface},
    {2, &kPacket},
    {3, &kPacket},
    {6, &kPacket},
    {4, &kNote},      // host names
    {5, &kNote},      // statistics
    {10, &kNote},     // keys
    {0xbad, &kNote},  // custom data
    {0x40000bad, &kNote},
});

BlockType type_of(std::uint32_t code) {
  const auto found = std::ranges::find(kBlockTypes, code, &BlockType::code);
  return found == kBlockTypes.end() ? BlockType{code, &kUnknown} : *found;
}

[[noreturn]] void truncated_in(std::string_view what) {
  throw CaptureDamage(fmt::format("it is truncated inside {}", what));
}

}  // namespace

CaptureReader::CaptureReader(ByteSource source) { layers_.emplace_back(std::move(source)); }

std::optional<CaptureBlock> CaptureReader::next() {
  do {
    pass_block();
    const bool found = find_block();
    if (position_.sections == 0) check_start();
    if (!found) {
      end_section();
      return std::nullopt;
    }
    block_ = read_block();
  } while (block_->role == Role::kIgnored);
  return block_;
}

void CaptureReader::pass_block() {
  if (!block_) return;
  layers_.back().skip(block_->bytes.size());
  position_.offset += block_->bytes.size();
  if (block_->role == Role::kEvent) ++position_.events;
  block_.reset();
}

// Enters and leaves gzip streams until one holds something else, or the input is over.
bool CaptureReader::find_block() {
  while (true) {
    ByteStream& stream = layers_.back();
    if (is_at_gzip(stream)) {
      if (layers_.size() > kMostGzipLayers) reject({"gzipped over and over", "gunzip it first"});
      layers_.emplace_back(gunzip(stream));
      position_.unzipped = true;
    } else if (!stream.peek(1).empty()) {
      return true;
    } else if (layers_.size() > 1) {
      layers_.pop_back();
    } else {
      return false;
    }
  }
}

void CaptureReader::check_start() {
  const std::string_view start = layers_.back().peek(kSectionType.size());
  // A single newline is more likely text than the start of a capture.
  if (start.size() > 1 && kSectionType.starts_with(start)) return;
  reject(kind_of_file(layers_.back().peek(kBytesThatTellAKind)));
}

CaptureBlock CaptureReader::read_block() {
  ByteStream& stream = layers_.back();
  const std::string_view start = stream.peek(sizeof(block_header));
  if (start.size() < sizeof(block_header)) truncated_in("a block's header");
  const auto header = Fields(start, "").take<block_header>();
  const std::size_t length = header.block_total_length;
  const auto [code, family, version] = type_of(header.block_type);

  if (family == &kSection) begin_section(stream.peek(kFrameBytes + sizeof(section_header_block)));
  const bool is_header = family->role == Role::kMachine || family->role == Role::kTable;
  // Newer tools may add tables, but among the events an unknown type means corruption.
  if (section_.events && (is_header || family == &kUnknown)) {
    throw CaptureDamage(fmt::format("it is corrupt ({} is among the events)", family->name));
  }
  if (family == &kPacket && !section_.tables && !section_.events) reject(kPackets);

  if (length < kFrameBytes || length > family->most_bytes) {
    Fields({}, family->name).fail(fmt::format("it claims {} bytes", length));
  }
  const std::string_view bytes = stream.peek(length);
  if (bytes.size() < length) truncated_in(family->name);
  Fields block(bytes.substr(sizeof(block_header)), family->name);
  const Fields body = block.part(length - kFrameBytes);
  if (block.take<std::uint32_t>() != length) block.fail("its two lengths differ");
  family->check(body, version);

  section_.network |= family == &kInterface;
  section_.tables |= is_header;
  section_.processes |= family == &kProcesses;
  section_.events |= family->role == Role::kEvent;
  return {family->role, bytes};
}

// The byte order must be known before the block's length can be believed.
void CaptureReader::begin_section(std::string_view start) {
  if (position_.sections > 0) end_section();
  ++position_.sections;
  section_ = {};
  if (start.size() < kFrameBytes + sizeof(section_header_block)) truncated_in(kSection.name);
  Fields fields(start.substr(sizeof(block_header)), kSection.name);
  const auto header = fields.take<section_header_block>();
  if (header.byte_order_magic == __builtin_bswap32(SHB_MAGIC)) {
    reject({"a big-endian capture", "only little-endian ones, as from x86-64 or ARM, can be read"});
  }
  if (header.byte_order_magic != SHB_MAGIC) {
    reject({"a pcapng with a corrupt header", "copy it again, in binary mode"});
  }
  if (header.major_version > CURRENT_MAJOR_VERSION) {
    reject({"in a newer version of the capture format", "only version 1 can be read"});
  }
}

// The format has no closing mark. But every writer lists the processes, even if no event follows.
void CaptureReader::end_section() const {
  if (section_.processes || section_.events) return;
  if (section_.network && !section_.tables) reject(kPackets);
  throw CaptureDamage("it is truncated before the process list");
}

void CaptureReader::reject(const FileKind& kind) const {
  if (position_.sections > 1 || section_.tables || section_.events) {
    throw CaptureDamage(fmt::format("what follows is {}", kind.name));
  }
  throw CaptureRefusal(fmt::format("{}it is {}; {}", position_.unzipped ? "unzipped, " : "",
                                   kind.name, kind.remedy));
}

}  // namespace spillway
