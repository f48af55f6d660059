// The first byte picks a parser, and whether checksums are mended so that the input gets past them.
// The rest is a trail's last file, a private key, a public key, or a part of a challenge.

#include <fcntl.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "audit/challenge.h"
#include "audit/directory.h"
#include "audit/private_key.h"
#include "audit/reader.h"
#include "audit/responder.h"
#include "audit/resume.h"
#include "tests/fuzz/require.h"

namespace spillway::audit {
namespace {

namespace fs = std::filesystem;

std::string read_all(const fs::path& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

void write_all(const fs::path& path, const std::string& content) {
  fs::remove(path);  // truncating it would make the file system flush
  std::ofstream(path, std::ios::binary) << content;
}

// A copy of the golden trail, and the header of a next file whose answer key is ours.
struct World {
  World() {
    std::string pattern = fs::temp_directory_path() / "spillway-fuzz-XXXXXX";
    root = ::mkdtemp(pattern.data());
    fs::copy(SPILLWAY_GOLDEN_DIR, root, fs::copy_options::recursive);
    trail = root / "trail";
    last_file = read_all(trail / file_name(1));
    key = read_public_key(root / "key.pub");

    const auto secret = read_private_key(File::open(root / "key", O_RDONLY));
    next.file = 2;
    next.previous.next_block = 5;
    next.root = key;
    next.answer_key = SigningKey(Seed{}).public_key();
    next.path = secret->tree.path;
    seal_with(SigningKey(secret->tree.leaf_seed), Purpose::kFile, next);
  }
  ~World() { fs::remove_all(root); }

  fs::path root;
  fs::path trail;
  std::string last_file;
  PublicKey key{};
  FileHeader next;
};

template <Stored T, typename Change>
bool change_at(std::string& bytes, std::size_t offset, const Change& change) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(T)) return false;
  T value;
  std::memcpy(&value, &bytes[offset], sizeof value);
  change(value);
  std::memcpy(&bytes[offset], &value, sizeof value);
  return true;
}

void mend_hashes(std::string& file) {
  Hash previous{};
  change_at<FileHeader>(
      file, 0, [&](FileHeader& header) { previous = header.seal.hash = hash_of_fields(header); });
  std::size_t offset = sizeof(FileHeader);
  const auto mend_block = [&](BlockHeader& block) {
    const Bytes rest = from_text(file).subspan(offset + sizeof block);
    const Bytes payload = rest.first(std::min(rest.size(), block.payload_size));
    block.previous = previous;
    block.payload_hash = hash_payload(payload);
    previous = block.seal.hash = hash_of_fields(block);
    offset += sizeof block + payload.size();
  };
  while (change_at<BlockHeader>(file, offset, mend_block)) {
  }
}

void try_file(const World& world, std::string file, bool mend) {
  if (mend) mend_hashes(file);
  write_all(world.trail / file_name(1), file);
  const TrailReport read = read_trail(world.trail, {});
  for (const std::string& fault : read.faults) {
    require(fault.starts_with("block "), "a fault names a block", fault);
  }
  const TrailReport verified = verify_trail(world.trail, world.key, {});
  require(read.faults.empty() || !verified.faults.empty(), "verifying finds what reading does");
  if (verified.faults.empty()) {
    file.resize(file.size() - verified.unsealed_bytes);
    require(world.last_file.starts_with(file), "only what was sealed verifies");
  }
}

void try_private_key(const World& world, std::string bytes, bool mend) {
  if (mend) change_at<PrivateKey>(bytes, 0, [](PrivateKey& key) { key.serialize(); });
  write_all(world.root / "input", bytes);
  write_all(world.trail / file_name(1), world.last_file);
  LockedKey key(world.root / "input");
  const Resumption resumed = resume(Directory(world.trail), key);
  require(key->tree.leaf > 1, "a key that is taken is past every file");
  require(resumed.origin <= resumed.oldest, "no file is retained from before the trail");
}

void try_public_key(const World& world, const std::string& bytes) {
  write_all(world.root / "input", bytes);
  read_public_key(world.root / "input");
  require(bytes.size() > 2 * sizeof(PublicKey), "a public key is whole");
}

// With `sign`, the input is a statement by someone who has the answer key.
void try_answer(const World& world, const std::string& bytes, bool sign) {
  v1::ChallengeResponse response;
  v1::ChallengeResponse::Statement statement;
  if (sign) {
    response.set_statement(bytes);
    response.set_signature(
        to_text(SigningKey(Seed{}).sign(Purpose::kAnswer, hash(from_text(bytes)))));
    response.set_file_header(to_text(bytes_of(world.next)));
  } else if (!response.ParseFromString(bytes)) {
    return;
  }
  if (!statement.ParseFromString(response.statement())) statement.Clear();
  const v1::AuditHead head = check_answer(statement.request(), response, world.key);
  const v1::AuditHead& remembered = statement.request().remembered();
  require(head.file() >= remembered.file() && head.block() >= remembered.block(),
          "a head never goes back");
}

void try_request(const World& world, const std::string& bytes) {
  v1::ChallengeRequest request;
  if (!request.ParseFromString(bytes)) return;
  write_all(world.trail / file_name(1), world.last_file);
  FileHeader header = world.next;
  header.oldest = 1;  // so the responder does not look for its own head, which is in file 0
  Responder responder{Directory(world.trail)};
  responder.began_file(header, SigningKey(Seed{}));
  require(responder.answer(request).statement().size() < 256, "an answer is small");
}

void try_input(std::uint8_t choice, const std::string& bytes) {
  static const World world;
  const bool mend = (choice & 1) != 0;
  switch (choice / 2 % 5) {
    case 0:
      return try_file(world, bytes, mend);
    case 1:
      return try_private_key(world, bytes, mend);
    case 2:
      return try_public_key(world, bytes);
    case 3:
      return try_answer(world, bytes, mend);
    default:
      return try_request(world, bytes);
  }
}

void require_remedy(std::string_view refusal) {
  spillway::require(refusal.find("; ") != std::string_view::npos, "a refusal has a remedy",
                    refusal);
}

}  // namespace
}  // namespace spillway::audit

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace audit = spillway::audit;
  if (size == 0) return 0;
  const google::protobuf::LogSilencer quiet;  // about strings that are not UTF-8
  try {
    audit::try_input(data[0], audit::to_text({data + 1, size - 1}));
  } catch (const audit::TrailError& refusal) {
    audit::require_remedy(refusal.what());
  } catch (const std::invalid_argument& refusal) {
    audit::require_remedy(refusal.what());
  }
  return 0;
}
