#include "audit/crypto.h"

#include <openssl/sha.h>
#include <sodium.h>

#include <string>

#include "audit/error.h"

namespace spillway::audit {
namespace {

static_assert(sizeof(Hash) == crypto_generichash_blake2b_BYTES);
static_assert(sizeof(PublicKey) == crypto_sign_ed25519_PUBLICKEYBYTES);
static_assert(sizeof(Seed) == crypto_sign_ed25519_SEEDBYTES);
static_assert(sizeof(Signature) == crypto_sign_ed25519_BYTES);

// More than Ed25519 takes, whose frames hold values that are derived from the secret.
constexpr std::size_t kStackBytesToErase = 8192;

void start_sodium() {
  static const bool started = sodium_init() >= 0;
  if (!started) throw TrailError("libsodium cannot start; check that getrandom is allowed");
}

const char* name_of(Purpose purpose) {
  switch (purpose) {
    case Purpose::kCertificate:
      return "certificate";
    case Purpose::kFile:
      return "file";
    case Purpose::kBlock:
      return "block";
    case Purpose::kAnswer:
      return "answer";
  }
  __builtin_unreachable();
}

std::string message_for(Purpose purpose, const Hash& digest) {
  return std::string("spillway audit 1 ") + name_of(purpose) + '\0' + to_text(digest);
}

}  // namespace

Hash hash(Bytes bytes) {
  start_sodium();
  Hash digest;
  crypto_generichash_blake2b(digest.data(), digest.size(), bytes.data(), bytes.size(), nullptr, 0);
  return digest;
}

Hash hash_payload(Bytes bytes) {
  static_assert(sizeof(Hash) == SHA256_DIGEST_LENGTH);
  Hash digest;
  if (SHA256(bytes.data(), bytes.size(), digest.data()) == nullptr) {
    throw TrailError("OpenSSL offers no SHA-256; check its configuration");
  }
  return digest;
}

struct Hasher::State {
  crypto_generichash_blake2b_state blake2b;
};

Hasher::Hasher() : state_(std::make_unique<State>()) {
  start_sodium();
  crypto_generichash_blake2b_init(&state_->blake2b, nullptr, 0, sizeof(Hash));
}

Hasher::~Hasher() = default;

void Hasher::add(Bytes bytes) {
  crypto_generichash_blake2b_update(&state_->blake2b, bytes.data(), bytes.size());
}

Hash Hasher::finish() {
  Hash digest;
  crypto_generichash_blake2b_final(&state_->blake2b, digest.data(), digest.size());
  return digest;
}

void randomize(MutableBytes bytes) {
  start_sodium();
  randombytes_buf(bytes.data(), bytes.size());
}

void erase(MutableBytes bytes) { sodium_memzero(bytes.data(), bytes.size()); }

void* allocate_guarded(std::size_t size) {
  start_sodium();
  void* memory = sodium_malloc(size);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

void FreeGuarded::operator()(void* memory) const { sodium_free(memory); }

SigningKey SigningKey::random() {
  const auto seed = make_guarded<Seed>();
  randomize(*seed);
  return SigningKey(*seed);
}

SigningKey::SigningKey(const Seed& seed) : secret_(make_guarded<Secret>()) {
  static_assert(sizeof(Secret) == crypto_sign_ed25519_SECRETKEYBYTES);
  crypto_sign_ed25519_seed_keypair(public_key_.data(), secret_->data(), seed.data());
  sodium_stackzero(kStackBytesToErase);
}

Signature SigningKey::sign(Purpose purpose, const Hash& digest) const {
  const std::string message = message_for(purpose, digest);
  Signature signature;
  crypto_sign_ed25519_detached(signature.data(), nullptr, from_text(message).data(), message.size(),
                               secret_->data());
  sodium_stackzero(kStackBytesToErase);
  return signature;
}

bool is_signed(const PublicKey& key, Purpose purpose, const Hash& digest,
               const Signature& signature) {
  start_sodium();
  const std::string message = message_for(purpose, digest);
  return crypto_sign_ed25519_verify_detached(signature.data(), from_text(message).data(),
                                             message.size(), key.data()) == 0;
}

}  // namespace spillway::audit
