#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>

#include "audit/bytes.h"

// All of the trail's cryptography: BLAKE2b-256 and Ed25519, from libsodium.
namespace spillway::audit {

using Hash = std::array<unsigned char, 32>;
using PublicKey = std::array<unsigned char, 32>;
using Seed = std::array<unsigned char, 32>;
using Signature = std::array<unsigned char, 64>;

Hash hash(Bytes bytes);

// For a block's records, which are nearly all that is hashed. Processors have instructions for
// SHA-256, which make it about twice as fast as BLAKE2b, and libsodium does not use them.
Hash hash_payload(Bytes bytes);

// For input that comes in pieces.
class Hasher {
 public:
  Hasher();
  ~Hasher();
  void add(Bytes bytes);
  Hash finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

void randomize(MutableBytes bytes);
void erase(MutableBytes bytes);

void* allocate_guarded(std::size_t size);
struct FreeGuarded {
  void operator()(void* memory) const;
};

// Lies between guard pages, stays out of core dumps, and is erased when it is freed.
template <Stored T>
using Guarded = std::unique_ptr<T, FreeGuarded>;

template <Stored T>
Guarded<T> make_guarded() {
  return Guarded<T>(new (allocate_guarded(sizeof(T))) T{});
}

// Part of what is signed, so that no signature can stand in for one of another kind.
enum class Purpose : std::uint8_t { kCertificate, kFile, kBlock, kAnswer };

class SigningKey {
 public:
  static SigningKey random();
  explicit SigningKey(const Seed& seed);

  const PublicKey& public_key() const { return public_key_; }
  Signature sign(Purpose purpose, const Hash& digest) const;

 private:
  using Secret = std::array<unsigned char, 64>;

  Guarded<Secret> secret_;
  PublicKey public_key_{};
};

bool is_signed(const PublicKey& key, Purpose purpose, const Hash& digest,
               const Signature& signature);

}  // namespace spillway::audit
