#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "audit/crypto.h"
#include "audit/key_tree.h"

// The bytes of a trail's file: a FileHeader, then blocks, each a BlockHeader and its records.
// docs/audit-format.md describes them. Stored trails depend on every field.
namespace spillway::audit {

using Magic = std::array<char, 8>;

inline constexpr std::uint64_t kFormatVersion = 1;
inline constexpr Magic kFileMagic = {'S', 'P', 'W', 'T', 'R', 'A', 'I', 'L'};
inline constexpr Magic kBlockMagic = {'S', 'P', 'W', 'B', 'L', 'O', 'C', 'K'};
inline constexpr std::size_t kMostPayloadBytes = 4 << 20;

// Whatever follows a file's last good block. It is all zeros if nothing does.
struct Tail {
  std::uint64_t size = 0;
  Hash hash{};

  bool operator==(const Tail&) const = default;
};

// How a file ended, which the next one's header repeats.
struct Link {
  std::uint64_t next_block = 0;
  Hash hash{};  // of the last block, or of the header if there is no block
  Tail tail;

  bool operator==(const Link&) const = default;
};

// Ends each header. The hash is at once its checksum, its name in the chain, and what is signed.
struct Seal {
  Hash hash{};
  Signature signature{};
};

struct FileHeader {
  Magic magic = kFileMagic;
  std::uint64_t version = kFormatVersion;
  std::uint64_t file = 0;
  std::uint64_t origin = 0;  // the file with which this trail began
  std::uint64_t oldest = 0;  // the first file that must still exist
  Link previous;
  PublicKey root{};
  PublicKey block_key{};   // signs the file's first block
  PublicKey answer_key{};  // signs answers to challenges, and nothing else
  CertificatePath path{};
  Seal seal;  // by leaf number `file`
};

struct BlockHeader {
  Magic magic = kBlockMagic;
  std::uint64_t block = 0;
  Hash previous{};
  std::uint64_t sealed_ns = 0;
  std::uint64_t payload_size = 0;
  Hash payload_hash{};
  PublicKey next_key{};
  Seal seal;  // by the previous block's `next_key`
};

static_assert(Stored<FileHeader> && sizeof(FileHeader) == 3384);
static_assert(Stored<BlockHeader> && sizeof(BlockHeader) == 224);

template <Stored Header>
Hash hash_of_fields(const Header& header) {
  return hash(bytes_of(header).first(offsetof(Header, seal)));
}

template <Stored Header>
bool matches_its_hash(const Header& header) {
  return hash_of_fields(header) == header.seal.hash;
}

template <Stored Header>
void seal_with(const SigningKey& key, Purpose purpose, Header& header) {
  header.seal.hash = hash_of_fields(header);
  header.seal.signature = key.sign(purpose, header.seal.hash);
}

// False if the bytes are not an undamaged header, though `header` still gets as many as there are.
// Throws TrailError, naming `source`, for one of a later format.
bool parse_file_header(Bytes bytes, std::string_view source, FileHeader& header);

// Whether an undamaged header was signed by its own leaf of the tree with this root.
bool is_authentic(const FileHeader& header, const PublicKey& root);

}  // namespace spillway::audit
