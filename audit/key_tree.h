#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "audit/crypto.h"

// A forward-secure signature scheme: a binary tree of Ed25519 keys, in which a node certifies its
// two children and is then erased. The root's public key is the trail's, and leaf N signs file N.
namespace spillway::audit {

inline constexpr std::size_t kTreeDepth = 24;
inline constexpr std::uint64_t kLeaves = std::uint64_t{1} << kTreeDepth;

struct Certificate {
  std::array<PublicKey, 2> children;
  Signature signature;  // by their parent
};

// From the root down.
using CertificatePath = std::array<Certificate, kTreeDepth>;

// The secrets of one leaf and of the subtrees to its right, from which no earlier leaf can be
// reached. It belongs in guarded memory.
struct KeyTree {
  // Makes a new tree, and stands at its first leaf.
  void plant();

  // Erases all that leads to a leaf before `target`, which is from `leaf` to kLeaves.
  void advance_to(std::uint64_t target);

  bool used_up() const { return leaf >= kLeaves; }

  PublicKey root;
  std::uint64_t leaf;
  CertificatePath path;
  Seed leaf_seed;
  std::array<Seed, kTreeDepth> right_seeds;  // zero where the path itself turns right
};

// The key of that leaf, if the path leads there from the root.
std::optional<PublicKey> certified_key(const PublicKey& root, std::uint64_t leaf,
                                       const CertificatePath& path);

}  // namespace spillway::audit
