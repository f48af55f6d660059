#pragma once

#include <array>
#include <climits>
#include <cstdint>
#include <string>
#include <string_view>

#include "audit/file.h"
#include "audit/format.h"
#include "audit/key_tree.h"

namespace spillway::audit {

inline constexpr Magic kPrivateKeyMagic = {'S', 'P', 'W', 'A', 'U', 'K', 'E', 'Y'};
inline constexpr std::string_view kPublicKeyPrefix = "spillway-audit-public-key-";

// The bytes of a private key's file. Beside the secrets it remembers the last header that it
// signed, so a restart takes no word of the directory's for which files should exist.
struct PrivateKey {
  // Erases the leaf that signed `header`, and all before it.
  void move_past(const FileHeader& header, const std::string& its_directory);

  // The file's content, with the checksum brought up to date.
  Bytes serialize();

  Magic magic = kPrivateKeyMagic;
  std::uint64_t version = kFormatVersion;
  KeyTree tree{};
  std::uint64_t origin = 0;
  std::uint64_t oldest = 0;
  std::uint64_t first_block = 0;
  Hash header_hash{};
  std::array<char, PATH_MAX> directory{};  // padded with zeros
  Hash checksum{};
};

static_assert(Stored<PrivateKey> && sizeof(PrivateKey) == 8112);

// Throws TrailError for any other kind of file.
Guarded<PrivateKey> read_private_key(const File& file);

// A private key and its file, which no other writer can use meanwhile.
class LockedKey {
 public:
  explicit LockedKey(const std::string& path);

  const std::string& path() const { return file_.path(); }
  PrivateKey* operator->() { return key_.get(); }
  const PrivateKey* operator->() const { return key_.get(); }

  // Replaces the file atomically, and then overwrites the old one's bytes.
  void save();

 private:
  File file_;
  Guarded<PrivateKey> key_;
};

}  // namespace spillway::audit
