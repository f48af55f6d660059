#include "audit/format.h"

#include <fmt/format.h>

#include <algorithm>

#include "audit/error.h"

namespace spillway::audit {

bool parse_file_header(Bytes bytes, std::string_view source, FileHeader& header) {
  header = {};
  std::copy_n(bytes.begin(), std::min(bytes.size(), sizeof header),
              mutable_bytes_of(header).begin());
  if (header.magic != kFileMagic) return false;

  // If the hash fits once the version is put back, then only that field was changed.
  FileHeader as_ours = header;
  as_ours.version = kFormatVersion;
  const bool ours = bytes.size() >= sizeof header && matches_its_hash(as_ours);
  if (!ours && header.version > kFormatVersion) {
    throw TrailError(
        fmt::format("{} has trail format {}, and this Spillway reads up to {}; use a "
                    "later release",
                    source, header.version, kFormatVersion));
  }
  return ours && header.version == kFormatVersion;
}

bool is_authentic(const FileHeader& header, const PublicKey& root) {
  if (header.root != root) return false;
  const auto leaf = certified_key(root, header.file, header.path);
  return leaf && is_signed(*leaf, Purpose::kFile, header.seal.hash, header.seal.signature);
}

}  // namespace spillway::audit
