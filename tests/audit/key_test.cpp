#include <fcntl.h>

#include <set>

#include "audit/private_key.h"
#include "tests/audit/scratch_trail.h"

namespace spillway::audit {
namespace {

using testing::IsEmpty;
using Keys = TrailTest;

Guarded<PrivateKey> steal(const fs::path& path) {
  return read_private_key(File::open(path, O_RDONLY));
}

TEST(KeyTree, EachLeafIsCertifiedForItsOwnNumberOnly) {
  const auto tree = make_guarded<KeyTree>();
  tree->plant();
  for (const std::uint64_t leaf : {0UL, 1UL, 2UL, 3UL, 4UL, 1000UL, kLeaves / 2, kLeaves - 1}) {
    tree->advance_to(leaf);
    const PublicKey key = SigningKey(tree->leaf_seed).public_key();
    EXPECT_EQ(certified_key(tree->root, leaf, tree->path), key);
    for (std::size_t bit = 0; bit <= kTreeDepth; ++bit) {
      EXPECT_NE(certified_key(tree->root, leaf ^ (1UL << bit), tree->path), key);
    }
  }
  EXPECT_THROW(tree->advance_to(5), std::logic_error);
  tree->advance_to(kLeaves);
  EXPECT_TRUE(tree->used_up());
  EXPECT_EQ(tree->leaf_seed, Seed{});
}

TEST(Signatures, OneForAPurposeServesNoOther) {
  const SigningKey key = SigningKey::random();
  const Signature signature = key.sign(Purpose::kAnswer, Hash{});
  EXPECT_TRUE(is_signed(key.public_key(), Purpose::kAnswer, Hash{}, signature));
  for (const Purpose other : {Purpose::kCertificate, Purpose::kFile, Purpose::kBlock}) {
    EXPECT_FALSE(is_signed(key.public_key(), other, Hash{}, signature));
  }
}

TEST_F(Keys, NoBytesOfAUsedKeyFileAreASecretThatHasSigned) {
  for (int i = 0; i < 5; ++i) run();
  std::set<PublicKey> have_signed = {public_key};
  for (const std::uint64_t number : files()) {
    const FileHeader header = *Directory(directory).read_header(number);
    for (std::size_t depth = 0; depth < kTreeDepth; ++depth) {
      have_signed.insert(header.path[depth].children[(number >> (kTreeDepth - 1 - depth)) & 1]);
    }
    have_signed.insert({header.block_key, header.answer_key});
  }

  const std::string content = read_all(key_file);
  std::set<PublicKey> within_reach;
  for (std::size_t at = 0; at + sizeof(Seed) <= content.size(); ++at) {
    Seed seed;
    std::memcpy(seed.data(), &content[at], seed.size());
    within_reach.insert(SigningKey(seed).public_key());
  }
  for (const PublicKey& key : have_signed) EXPECT_FALSE(within_reach.contains(key));
  // The search does find a secret that is there.
  EXPECT_TRUE(within_reach.contains(*certified_key(public_key, 5, steal(key_file)->tree.path)));
}

TEST_F(Keys, TheReplacedFileIsOverwritten) {
  fs::create_hard_link(key_file, root / "old");
  run();
  EXPECT_EQ(read_all(root / "old"), std::string(sizeof(PrivateKey), '\0'));
}

TEST_F(Keys, AThiefCannotSignAnOldFile) {
  run();
  const auto stolen = steal(key_file);
  const FileHeader original = *Directory(directory).read_header(0);
  std::vector<Seed> seeds(stolen->tree.right_seeds.begin(), stolen->tree.right_seeds.end());
  seeds.push_back(stolen->tree.leaf_seed);

  for (const Seed& seed : seeds) {
    const SigningKey key(seed);
    CertificatePath grafted = original.path;
    grafted.back().children[0] = key.public_key();
    for (const CertificatePath& path : {original.path, stolen->tree.path, grafted}) {
      FileHeader forged = original;
      forged.path = path;
      forged.block_key = key.public_key();
      seal_with(key, Purpose::kFile, forged);
      write_all(file(0), to_text(bytes_of(forged)));
      EXPECT_THAT(verify().faults, names_block(0, 0));
    }
  }
}

TEST_F(Keys, EachBlockHasAKeyOfItsOwn) {
  run(3);
  std::set<PublicKey> keys;
  for (const std::string& bytes : Pieces(read_all(file(0))).blocks) {
    BlockHeader block;
    std::memcpy(&block, bytes.data(), sizeof block);
    keys.insert(block.next_key);
  }
  EXPECT_EQ(keys.size(), 5U);
}

TEST_F(Keys, OnlyTheOwnerCanReadKeyAndTrail) {
  constexpr auto kPrivate = fs::perms::owner_read | fs::perms::owner_write;
  EXPECT_EQ(fs::status(key_file).permissions(), kPrivate);
  fs::permissions(key_file, fs::perms::others_read, fs::perm_options::add);
  run();
  EXPECT_EQ(fs::status(key_file).permissions(), kPrivate);
  EXPECT_EQ(fs::status(file(0)).permissions(), kPrivate);
  EXPECT_EQ(fs::status(directory).permissions(), fs::perms::owner_all);
}

TEST_F(Keys, GeneratingReplacesNeitherFile) {
  EXPECT_THAT([&] { generate_key(key_file); }, refuses("File exists"));
  fs::remove(key_file);
  EXPECT_THAT([&] { generate_key(key_file); }, refuses("key.pub"));
  EXPECT_FALSE(fs::exists(key_file));
  EXPECT_EQ(read_public_key(root / "key.pub"), public_key);
}

TEST_F(Keys, TheWrongKindOfFileIsNamed) {
  const auto start_with = [&](const std::string& content) {
    write_all(key_file, content);
    return [&] { start(); };
  };
  const std::string good = read_all(key_file);
  const std::string line = read_all(root / "key.pub");
  EXPECT_THAT([&] { read_public_key(key_file); }, refuses("is a private key"));
  EXPECT_THAT(start_with(line), refuses("is a public key"));
  EXPECT_THAT(start_with(""), refuses("is not an audit key"));
  EXPECT_THAT([&] { read_public_key(key_file); }, refuses("is not a public audit key"));
  EXPECT_THAT(start_with(good.substr(0, 100)), refuses("damaged"));
  EXPECT_THAT(start_with(std::string(good).replace(8, 1, "\2")), refuses("later format"));
  write_all(key_file, line.substr(0, line.size() - 3));
  EXPECT_THAT([&] { read_public_key(key_file); }, refuses("damaged"));
}

TEST_F(Keys, AReadOnlyKeyIsRefusedBeforeItSigns) {
  fs::permissions(key_file, fs::perms::owner_read);
  EXPECT_THAT([&] { start(); }, refuses("read-only"));
  EXPECT_THAT(files(), IsEmpty());
}

TEST_F(Keys, ALinkedKeyMovesForwardAtItsTarget) {
  fs::rename(key_file, root / "target");
  fs::create_symlink("target", key_file);
  run();
  EXPECT_TRUE(fs::is_symlink(key_file));
  EXPECT_EQ(steal(root / "target")->tree.leaf, 1U);
}

TEST_F(Keys, AUsedUpKeyIsRefused) {
  const auto key = steal(key_file);
  key->tree.advance_to(kLeaves - 1);
  write_all(key_file, to_text(key->serialize()));
  run();
  EXPECT_THAT([&] { start(); }, refuses("signed its last file"));
  EXPECT_THAT(verify().faults, IsEmpty());
}

}  // namespace
}  // namespace spillway::audit
