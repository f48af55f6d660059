#include "agent/capture/file_kinds.h"

#include <algorithm>
#include <array>

namespace spillway {
namespace {

struct Signature {
  std::string_view magic;
  FileKind kind;
  std::size_t offset = 0;
};

constexpr FileKind kPcap{"a pcap of network packets", kGiveSyscalls};
constexpr FileKind kZstd{"compressed with zstd", "use zstd -dc FILE | spillway replay -"};

constexpr std::array kSignatures{
    Signature{"\xd4\xc3\xb2\xa1", kPcap},
    Signature{"\xa1\xb2\xc3\xd4", kPcap},
    Signature{"\x4d\x3c\xb2\xa1", kPcap},  // with times in nanoseconds
    Signature{"\xa1\xb2\x3c\x4d", kPcap},
    Signature{"\x28\xb5\x2f\xfd", kZstd},
    Signature{"\x50\x2a\x4d\x18", kZstd},  // as pzstd begins
    Signature{"\xfd\x37zXZ", {"compressed with xz", "use xz -dc FILE | spillway replay -"}},
    Signature{"BZh", {"compressed with bzip2", "use bzip2 -dc FILE | spillway replay -"}},
    Signature{"\x04\x22\x4d\x18", {"compressed with lz4", "use lz4 -dc FILE | spillway replay -"}},
    Signature{"PK\x03\x04", {"a zip archive", "use unzip -p FILE | spillway replay -"}},
    Signature{"ustar", {"a tar archive", "use tar -xOf FILE | spillway replay -"}, 257},
};

bool may_be_text(char character) {
  const auto byte = static_cast<unsigned char>(character);
  return byte >= ' ' || (byte >= '\t' && byte <= '\r') || byte == '\x1b';
}

}  // namespace

FileKind kind_of_file(std::string_view start) {
  if (start.empty()) return {"empty", "check the command that wrote it"};
  for (const auto& [magic, kind, offset] : kSignatures) {
    if (offset < start.size() && start.substr(offset).starts_with(magic)) return kind;
  }
  if (std::ranges::all_of(start, may_be_text)) return {"text", kGiveSyscalls};
  return {"in an unknown format", kGiveSyscalls};
}

}  // namespace spillway
