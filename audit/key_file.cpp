#include "audit/key_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sodium.h>
#include <unistd.h>

#include "audit/file.h"
#include "audit/private_key.h"

namespace spillway::audit {
namespace {

void write_new(const std::string& path, mode_t mode, Bytes content) {
  const File file = File::open(path, O_WRONLY | O_CREAT | O_EXCL, mode);
  try {
    file.write(0, content);
    file.sync();
    file.sync_parent();
  } catch (const TrailError&) {
    ::unlink(path.c_str());
    throw;
  }
}

std::string public_key_label() { return fmt::format("{}{} ", kPublicKeyPrefix, kFormatVersion); }

}  // namespace

void generate_key(const std::string& path) {
  const auto key = make_guarded<PrivateKey>();
  key->tree.plant();
  const std::string line =
      fmt::format("{}{:02x}\n", public_key_label(), fmt::join(key->tree.root, ""));

  write_new(path, 0600, key->serialize());
  try {
    write_new(path + ".pub", 0644, from_text(line));
  } catch (const TrailError&) {
    ::unlink(path.c_str());
    throw;
  }
}

PublicKey read_public_key(const std::string& path) {
  // Guarded, as it may be the private key that was given.
  const auto buffer = make_guarded<std::array<char, 128>>();
  const Bytes bytes = File::open(path, O_RDONLY).read(0, mutable_bytes_of(*buffer));
  std::string_view text(buffer->data(), bytes.size());

  if (text.starts_with({kPrivateKeyMagic.data(), kPrivateKeyMagic.size()})) {
    throw TrailError(fmt::format("{0} is a private key; give the public one, {0}.pub", path));
  }
  if (!text.starts_with(kPublicKeyPrefix)) {
    throw TrailError(fmt::format(
        "{} is not a public audit key; give the .pub file from 'spillway audit keygen'", path));
  }
  const std::string label = public_key_label();
  if (!text.starts_with(label)) {
    throw TrailError(fmt::format("{} is a key of a later format; use a later release", path));
  }

  text.remove_prefix(label.size());
  PublicKey key;
  std::size_t size = 0;
  if (sodium_hex2bin(key.data(), key.size(), text.data(), text.size(), " \r\n", &size, nullptr) !=
          0 ||
      size != key.size()) {
    throw TrailError(fmt::format("{} is a damaged public key; copy it again", path));
  }
  return key;
}

}  // namespace spillway::audit
