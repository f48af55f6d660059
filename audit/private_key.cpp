#include "audit/private_key.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <utility>
#include <vector>

#include "audit/error.h"

namespace spillway::audit {
namespace {

Hash checksum_of(const PrivateKey& key) {
  return hash(bytes_of(key).first(offsetof(PrivateKey, checksum)));
}

[[noreturn]] void refuse_read_only(const std::string& path) {
  throw TrailError(fmt::format(
      "the audit key {} is read-only, but it must move forward with the trail; make it and its "
      "directory writable",
      path));
}

File open_locked(const std::string& given) {
  // Read first, so that a file of the wrong kind is called that, whatever its permissions.
  const File readable = File::open(given, O_RDONLY);
  // Replacing a symbolic link would leave its target behind.
  std::error_code error;
  const std::string path = std::filesystem::canonical(given, error);
  if (error || (readable.status().st_mode & S_IWUSR) == 0 ||
      ::faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0) {
    read_private_key(readable);
    refuse_read_only(given);
  }

  File file = File::open(path, O_RDWR);
  // A writer that has just replaced the file no longer locks the old one.
  if (!file.try_lock() || !file.is_at_its_path()) {
    throw TrailError(fmt::format(
        "another agent is using the audit key {}; stop it, or give each a key of its own", given));
  }
  return file;
}

void overwrite(const File& file) {
  file.write(0, std::vector<unsigned char>(std::min(file.size(), sizeof(PrivateKey))));
  file.sync();
}

// A draft that a crash left holds secrets that are about to become old ones.
void destroy_draft(const std::string& path) {
  const auto draft = File::open_if_present(path, O_WRONLY | O_NOFOLLOW);
  if (!draft) return;
  if (::unlink(path.c_str()) != 0) fail_to("remove", path);
  if (draft->status().st_nlink == 0) overwrite(*draft);
}

}  // namespace

void PrivateKey::move_past(const FileHeader& header, const std::string& its_directory) {
  tree.advance_to(header.file + 1);
  origin = header.origin;
  oldest = header.oldest;
  first_block = header.previous.next_block;
  header_hash = header.seal.hash;
  directory = {};
  its_directory.copy(directory.data(), directory.size() - 1);
}

Bytes PrivateKey::serialize() {
  checksum = checksum_of(*this);
  return bytes_of(*this);
}

Guarded<PrivateKey> read_private_key(const File& file) {
  auto key = make_guarded<PrivateKey>();
  const Bytes bytes = file.read(0, mutable_bytes_of(*key));
  const auto refusal = [&](std::string_view reason) {
    return TrailError(fmt::format("{} {}", file.path(), reason));
  };

  if (std::ranges::equal(bytes.first(std::min(bytes.size(), kPublicKeyPrefix.size())),
                         from_text(kPublicKeyPrefix))) {
    throw refusal("is a public key; give the private one, whose name has no .pub");
  }
  if (bytes.size() < sizeof(Magic) || key->magic != kPrivateKeyMagic) {
    throw refusal("is not an audit key; make one with 'spillway audit keygen FILE'");
  }
  if (key->version > kFormatVersion) {
    throw refusal("is an audit key of a later format; use a later release");
  }
  if (file.size() != sizeof(PrivateKey) || key->checksum != checksum_of(*key) ||
      key->tree.leaf > kLeaves || key->oldest > key->tree.leaf || key->origin > key->oldest ||
      key->directory.back() != '\0') {
    throw refusal("is a damaged audit key; make a new one, and give it a new directory");
  }
  return key;
}

LockedKey::LockedKey(const std::string& path)
    : file_(open_locked(path)), key_(read_private_key(file_)) {}

void LockedKey::save() {
  const std::string draft = path() + ".spillway-next";
  destroy_draft(draft);
  File next = File::open(draft, O_RDWR | O_CREAT | O_EXCL);
  try {
    // Locked before it has the name, so the key is never free for the taking.
    if (!next.try_lock()) fail_to("lock", draft);
    next.write(0, key_->serialize());
    next.sync();
    next.rename_to(path());
  } catch (const TrailError&) {
    destroy_draft(draft);
    throw;
  }
  const File old = std::exchange(file_, std::move(next));
  // In the other order, a power cut could leave the name on a file of zeros.
  file_.sync_parent();
  overwrite(old);
}

}  // namespace spillway::audit
