#include "agent/capture/reader.h"

#include <gmock/gmock.h>
#include <libscap/scap.h>
#include <libscap/scap_savefile.h>
#include <zlib.h>

#include <algorithm>
#include <string>
#include <vector>

#include "agent/capture/errors.h"

namespace spillway {
namespace {

using ::testing::HasSubstr;

template <typename T>
std::string raw(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}
std::string u16(std::size_t value) { return raw(static_cast<std::uint16_t>(value)); }
std::string u32(std::size_t value) { return raw(static_cast<std::uint32_t>(value)); }
std::string zeros(std::size_t count) { return std::string(count, '\0'); }
std::string text(std::size_t length) { return u16(length) + std::string(length, 'x'); }
std::string entry(const std::string& body) { return u32(body.size() + 4) + body; }

std::string block(std::uint32_t type, std::string body) {
  body += zeros(-body.size() % 4);
  return u32(type) + u32(body.size() + 12) + body + u32(body.size() + 12);
}

std::string event(std::uint16_t type, const std::vector<std::string>& values, int version = 2) {
  std::string rest = version == 2 ? u32(values.size()) : "";
  for (const std::string& value : values) rest += u16(value.size());
  for (const std::string& value : values) rest += value;
  return block(version == 2 ? EV_BLOCK_TYPE_V2 : EV_BLOCK_TYPE,
               zeros(2 + 16) + u32(22 + rest.size()) + u16(type) + rest);
}

std::string patched(std::string bytes, std::size_t offset, const std::string& patch) {
  return bytes.replace(offset, patch.size(), patch);
}

std::string gzip(std::string plain) {
  z_stream zlib{};
  deflateInit2(&zlib, Z_BEST_COMPRESSION, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
  std::string zipped = zeros(deflateBound(&zlib, plain.size()));
  zlib.next_in = reinterpret_cast<Bytef*>(plain.data());
  zlib.avail_in = plain.size();
  zlib.next_out = reinterpret_cast<Bytef*>(zipped.data());
  zlib.avail_out = zipped.size();
  deflate(&zlib, Z_FINISH);
  zipped.resize(zlib.total_out);
  deflateEnd(&zlib);
  return zipped;
}

struct Outcome {
  CapturePosition position;
  std::string damage;
  std::size_t largest_buffer = 0;
};

Outcome read_all(std::string_view bytes, std::size_t most_at_once = SIZE_MAX) {
  Outcome outcome;
  CaptureReader reader([&](std::span<char> buffer) {
    outcome.largest_buffer = std::max(outcome.largest_buffer, buffer.size());
    const std::size_t count = bytes.copy(buffer.data(), std::min(buffer.size(), most_at_once));
    bytes.remove_prefix(count);
    return count;
  });
  try {
    while (reader.next()) continue;
  } catch (const CaptureDamage& damage) {
    outcome.damage = damage.what();
  }
  outcome.position = reader.position();
  return outcome;
}

const std::string kSection = block(SHB_BLOCK_TYPE, u32(SHB_MAGIC) + u16(1) + u16(2) + zeros(8));
const std::string kHeader = kSection + block(PL_BLOCK_TYPE_V9, "");
const std::string kClose = event(PPME_SYSCALL_CLOSE_E, {zeros(8)});
const std::string kWhole = kHeader + kClose + kClose + kClose;
constexpr std::size_t kLengthAt = 26;  // in an event's block
constexpr std::size_t kCountAt = 32;

std::string damage_of(const std::string& blocks) { return read_all(kHeader + blocks).damage; }

TEST(CaptureReader, EveryCutInsideABlockStopsAtThatBlock) {
  for (std::size_t cut = kHeader.size(); cut <= kWhole.size(); ++cut) {
    const std::size_t events = (cut - kHeader.size()) / kClose.size();
    const std::size_t start = kHeader.size() + events * kClose.size();
    const Outcome outcome = read_all(kWhole.substr(0, cut));
    EXPECT_EQ(outcome.position.events, events);
    EXPECT_EQ(outcome.position.offset, start);
    EXPECT_EQ(outcome.damage.starts_with("it is truncated"), cut != start) << cut;
  }
}

TEST(CaptureReader, EveryCutBeforeTheProcessesIsTruncation) {
  for (std::size_t cut = 2; cut < kHeader.size(); ++cut) {
    EXPECT_THAT(read_all(kHeader.substr(0, cut)).damage, HasSubstr("truncated")) << cut;
  }
}

TEST(CaptureReader, EveryCutOfAGzipStreamIsTruncation) {
  const std::string zipped = gzip(kWhole);
  for (std::size_t cut = 1; cut < zipped.size(); ++cut) {
    const Outcome outcome = read_all(zipped + zipped.substr(0, cut));
    EXPECT_THAT(outcome.damage, HasSubstr("truncated")) << cut;
    EXPECT_GE(outcome.position.events, 3);
  }
  EXPECT_EQ(read_all(zipped.substr(0, zipped.size() - 8)).position.events, 3);
}

TEST(CaptureReader, AWrongChecksumIsDamage) {
  const std::string zipped = gzip(kWhole);
  EXPECT_THAT(read_all(patched(zipped, zipped.size() - 8, "oops")).damage,
              HasSubstr("the gzip stream is corrupt (incorrect data check)"));
}

TEST(CaptureReader, BytesMayArriveInAnyPortions) {
  std::string large = kHeader;
  for (int i = 0; i < 3000; ++i) large += kClose;
  const std::string joined = kWhole + gzip(large) + gzip(gzip(kWhole) + kWhole) + kWhole;
  for (const std::size_t portion : {1, 7, 1 << 20}) {
    const Outcome outcome = read_all(joined, portion);
    EXPECT_EQ(outcome.damage, "");
    EXPECT_EQ(outcome.position.events, 3012);
    EXPECT_EQ(outcome.position.sections, 5);
    EXPECT_EQ(outcome.position.offset, large.size() + 4 * kWhole.size());
  }
}

TEST(CaptureReader, GzipWithinGzipHasALimit) {
  const std::string deep = gzip(gzip(gzip(gzip(kWhole))));
  EXPECT_EQ(read_all(deep).position.events, 3);
  EXPECT_THROW(read_all(gzip(deep)), CaptureRefusal);
}

TEST(CaptureReader, ALengthAloneAllocatesNothing) {
  const Outcome outcome = read_all(kSection + u32(PL_BLOCK_TYPE_V9) + u32(200 << 20) + zeros(99));
  EXPECT_EQ(outcome.damage, "it is truncated inside the process list");
  EXPECT_LE(outcome.largest_buffer, 65536);
}

TEST(CaptureReader, ChecksABlocksFrame) {
  EXPECT_THAT(damage_of(patched(kClose, 4, u32(0))), HasSubstr("claims 0 bytes"));
  EXPECT_THAT(damage_of(patched(kClose, 4, u32(70000))), HasSubstr("claims 70000 bytes"));
  EXPECT_THAT(damage_of(patched(kClose, kClose.size() - 4, u32(8))), HasSubstr("lengths differ"));
  EXPECT_THAT(damage_of(kClose + zeros(64)), HasSubstr("unknown type is among the events"));
  EXPECT_THAT(damage_of(kClose + block(PL_BLOCK_TYPE_V9, "")), HasSubstr("among the events"));
  EXPECT_THAT(damage_of(block(MI_BLOCK_TYPE, zeros(8))), HasSubstr("description is corrupt"));
}

TEST(CaptureReader, SomethingElseAfterACaptureIsDamage) {
  const Outcome outcome = read_all(kWhole + kSection + block(1, zeros(8)) + block(6, zeros(20)));
  EXPECT_EQ(outcome.damage, "what follows is a pcapng of network packets");
  EXPECT_EQ(outcome.position.events, 3);
}

TEST(CaptureReader, ChecksAnEventsLengths) {
  for (const std::string& bad :
       {patched(kClose, kLengthAt, u32(25)), patched(kClose, kLengthAt, u32(60000)),
        patched(kClose, kCountAt, u32(6)), patched(kClose, kCountAt, u32(1U << 31)),
        patched(kClose, kCountAt + 4, u16(9)),
        event(PPME_SYSCALL_CLOSE_E, std::vector<std::string>(PPM_MAX_EVENT_PARAMS + 1))}) {
    EXPECT_THAT(damage_of(bad), HasSubstr("an event is corrupt"));
  }
}

TEST(CaptureReader, PassesEventsOfOlderAndNewerProbes) {
  const std::string old = event(PPME_SYSCALL_READ_X, {zeros(8), "data"}, 1);
  EXPECT_EQ(damage_of(old), "");
  EXPECT_THAT(damage_of(patched(old, kCountAt, u16(5))), HasSubstr("do not add up"));
  EXPECT_EQ(damage_of(event(PPME_SYSCALL_CLOSE_E, {zeros(8), "newer"})), "");
  EXPECT_EQ(damage_of(event(PPM_EVENT_MAX, {"newer"})), "");
}

TEST(CaptureReader, ChecksWhatLibsinspReadsWithoutLooking) {
  const auto connect = [](char family, std::size_t bytes) {
    return event(PPME_SOCKET_CONNECT_X, {zeros(8), family + zeros(bytes)});
  };
  for (const auto& [family, bytes] :
       {std::pair{PPM_AF_INET, 12}, {PPM_AF_INET6, 36}, {PPM_AF_UNIX, 16}}) {
    EXPECT_EQ(damage_of(connect(static_cast<char>(family), bytes)), "");
    EXPECT_NE(damage_of(connect(static_cast<char>(family), bytes - 1)), "");
  }
  EXPECT_EQ(damage_of(event(PPME_SYSCALL_POLL_E, {u16(2) + zeros(20), zeros(8)})), "");
  EXPECT_NE(damage_of(event(PPME_SYSCALL_POLL_E, {u16(3) + zeros(20), zeros(8)})), "");
}

TEST(CaptureReader, AConvertedEventMustFitLibscapsBuffer) {
  EXPECT_EQ(damage_of(event(PPME_SYSCALL_READ_X, {zeros(8), zeros(65000)})), "");
  EXPECT_NE(damage_of(event(PPME_SYSCALL_READ_X, {zeros(8), zeros(65480)})), "");
  EXPECT_NE(damage_of(event(PPME_SYSCALL_READ_E, {zeros(8), zeros(1000)})), "");
}

TEST(CaptureReader, ChecksEachTablesEntries) {
  const auto process = [](std::size_t name) {
    return block(PL_BLOCK_TYPE_V9, entry(zeros(40) + text(name) + zeros(4 * 2 + 48 + 2 + 16 + 4)));
  };
  const auto file = [](std::size_t name) {
    return block(FDL_BLOCK_TYPE_V2, zeros(8) + entry(zeros(16) + char{SCAP_FD_FILE} + text(name)));
  };
  const auto group = [](std::size_t name) {
    return block(UL_BLOCK_TYPE_V2, entry(char{USERBLOCK_TYPE_GROUP} + zeros(4) + text(name)));
  };
  const auto address = [](std::size_t name) {
    return block(IL_BLOCK_TYPE_V2,
                 u32(24 + name) + u16(SCAP_II_IPV4) + u16(name) + zeros(20 + name));
  };
  EXPECT_EQ(damage_of(process(1024) + file(1023) + group(255) + address(1023)), "");
  EXPECT_THAT(damage_of(process(1025)), HasSubstr("the process list is corrupt"));
  EXPECT_THAT(damage_of(file(1024)), HasSubstr("a descriptor list is corrupt"));
  EXPECT_THAT(damage_of(group(256)), HasSubstr("the user list is corrupt"));
  EXPECT_THAT(damage_of(address(1024)), HasSubstr("the interface list is corrupt"));
  for (const std::size_t length : {0U, 8U, 5000U, UINT32_MAX}) {
    EXPECT_NE(damage_of(patched(process(4), 8, u32(length))), "") << length;
    EXPECT_NE(damage_of(patched(address(4), 8, u32(length))), "") << length;
  }
}

}  // namespace
}  // namespace spillway
