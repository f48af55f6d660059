#include "audit/key_tree.h"

#include <stdexcept>

namespace spillway::audit {
namespace {

// Which child the path to `leaf` takes from its node at `depth`: 0 is left, and 1 is right.
std::size_t turn(std::uint64_t leaf, std::size_t depth) {
  return (leaf >> (kTreeDepth - 1 - depth)) & 1;
}

// The parent's place is signed too, so a certificate is good nowhere else in the tree.
Hash digest_of(const Certificate& certificate, std::uint64_t leaf, std::size_t depth) {
  const struct {
    std::uint64_t depth;
    std::uint64_t index;
    std::array<PublicKey, 2> children;
  } certified{depth, leaf >> (kTreeDepth - depth), certificate.children};
  return hash(bytes_of(certified));
}

// On entry, `leaf_seed` is that of the path's node at `depth`. Each child overwrites its parent.
void descend(KeyTree& tree, std::size_t depth) {
  for (; depth < kTreeDepth; ++depth) {
    const SigningKey parent(tree.leaf_seed);
    Seed& left = tree.leaf_seed;
    Seed& right = tree.right_seeds[depth];
    randomize(left);
    randomize(right);

    Certificate& certificate = tree.path[depth];
    certificate.children = {SigningKey(left).public_key(), SigningKey(right).public_key()};
    certificate.signature =
        parent.sign(Purpose::kCertificate, digest_of(certificate, tree.leaf, depth));

    if (turn(tree.leaf, depth) == 1) {
      tree.leaf_seed = right;
      erase(right);
    }
  }
}

}  // namespace

void KeyTree::plant() {
  leaf = 0;
  randomize(leaf_seed);
  root = SigningKey(leaf_seed).public_key();
  descend(*this, 0);
}

void KeyTree::advance_to(std::uint64_t target) {
  if (target < leaf || target > kLeaves) throw std::logic_error("no such leaf lies ahead");
  if (target == leaf) return;
  if (target == kLeaves) {
    leaf = target;
    erase(leaf_seed);
    erase(mutable_bytes_of(right_seeds));
    return;
  }

  // Where the two paths part, the old one turns left and the new one right.
  std::size_t fork = 0;
  while (turn(leaf, fork) == turn(target, fork)) ++fork;
  leaf = target;
  leaf_seed = right_seeds[fork];
  erase(right_seeds[fork]);
  descend(*this, fork + 1);
}

std::optional<PublicKey> certified_key(const PublicKey& root, std::uint64_t leaf,
                                       const CertificatePath& path) {
  if (leaf >= kLeaves) return std::nullopt;
  PublicKey key = root;
  for (std::size_t depth = 0; depth < kTreeDepth; ++depth) {
    const Certificate& certificate = path[depth];
    const Hash digest = digest_of(certificate, leaf, depth);
    if (!is_signed(key, Purpose::kCertificate, digest, certificate.signature)) return std::nullopt;
    key = certificate.children[turn(leaf, depth)];
  }
  return key;
}

}  // namespace spillway::audit
