#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <memory>
#include <numeric>
#include <sstream>
#include <string>
#include <vector>

#include "audit/challenge.h"
#include "audit/directory.h"
#include "audit/reader.h"
#include "audit/writer.h"

namespace spillway::audit {

namespace fs = std::filesystem;

inline std::string read_all(const fs::path& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

inline void write_all(const fs::path& path, const std::string& content) {
  std::ofstream(path, std::ios::binary) << content;
}

// A call whose result is its number, so that a test can tell which ones it finds.
inline v1::AuditRecord call(std::int64_t number, std::size_t path_bytes = 8) {
  v1::AuditRecord record;
  record.mutable_call()->set_result(number);
  record.mutable_call()->set_path(std::string(path_bytes, 'p'));
  return record;
}

inline std::vector<std::int64_t> numbers(std::int64_t from, std::int64_t to) {
  std::vector<std::int64_t> all(static_cast<std::size_t>(to - from));
  std::iota(all.begin(), all.end(), from);
  return all;
}

inline auto refuses(const std::string& reason) {
  using testing::HasSubstr;
  return testing::ThrowsMessage<TrailError>(
      testing::AllOf(HasSubstr(reason), HasSubstr("; "), testing::Not(HasSubstr("\n"))));
}

inline auto names_block(std::uint64_t block, std::uint64_t file) {
  return testing::Contains(
      testing::StartsWith("block " + std::to_string(block) + " in " + file_name(file) + ": "));
}

// A file, cut at its blocks' boundaries.
struct Pieces {
  explicit Pieces(const std::string& content) : header(content.substr(0, sizeof(FileHeader))) {
    for (std::size_t at = header.size(); at < content.size(); at += blocks.back().size()) {
      BlockHeader block;
      std::memcpy(&block, &content[at], sizeof block);
      blocks.push_back(content.substr(at, sizeof block + block.payload_size));
    }
  }

  std::string joined() const { return std::accumulate(blocks.begin(), blocks.end(), header); }

  std::string header;
  std::vector<std::string> blocks;
};

// A key and a trail's directory, in a folder that is removed afterwards.
class ScratchTrail {
 public:
  static constexpr std::uint64_t kCap = TrailWriter::kLeastMaxBytes;

  ScratchTrail() {
    std::string pattern = fs::temp_directory_path() / "spillway-trail-XXXXXX";
    root = fs::canonical(::mkdtemp(pattern.data()));
    directory = root / "trail";
    key_file = root / "key";
    generate_key(key_file);
    public_key = read_public_key(root / "key.pub");
  }
  ScratchTrail(const ScratchTrail&) = delete;
  ScratchTrail& operator=(const ScratchTrail&) = delete;
  ~ScratchTrail() { fs::remove_all(root); }

  std::unique_ptr<TrailWriter> start() const {
    return std::make_unique<TrailWriter>(TrailWriter::Options{directory, key_file, kCap},
                                         v1::AuditStart());
  }

  // Seals a block with the next call.
  void add_block(TrailWriter& writer, std::size_t path_bytes = 8) {
    EXPECT_TRUE(writer.append(call(written++, path_bytes)));
    writer.seal();
  }

  // One file: a start record, that many calls and a stop record, each in a block of its own.
  void run(int calls = 1) {
    const auto writer = start();
    for (int i = 0; i < calls; ++i) add_block(*writer);
    writer->close();
  }

  void write_about(TrailWriter& writer, std::uint64_t bytes) {
    for (std::uint64_t done = 0; done < bytes; done += 20'000) add_block(writer, 20'000);
  }

  v1::AuditHead challenge(const TrailWriter& writer,
                          const std::optional<v1::AuditHead>& remembered = {}) const {
    const v1::ChallengeRequest request = make_challenge(remembered);
    return check_answer(request, writer.answer(request), public_key);
  }

  TrailReport verify(const std::vector<v1::AuditHead>& heads = {}) const {
    return verify_trail(directory, public_key, heads);
  }

  std::vector<std::int64_t> calls() const {
    std::vector<std::int64_t> found;
    read_trail(directory, [&](std::uint64_t, const v1::AuditRecord& record) {
      if (record.has_call()) found.push_back(record.call().result());
    });
    return found;
  }

  v1::AuditStart last_start() const {
    v1::AuditStart found;
    read_trail(directory, [&](std::uint64_t, const v1::AuditRecord& record) {
      if (record.has_start()) found = record.start();
    });
    return found;
  }

  fs::path file(std::uint64_t number) const { return directory / file_name(number); }
  std::vector<std::uint64_t> files() const { return Directory(directory).list(); }

  std::uint64_t total_bytes() const {
    std::uint64_t total = 0;
    for (const auto& entry : fs::directory_iterator(directory)) total += entry.file_size();
    return total;
  }

  fs::path root;
  fs::path directory;
  fs::path key_file;
  PublicKey public_key{};
  std::int64_t written = 0;
};

class TrailTest : public testing::Test, public ScratchTrail {};

}  // namespace spillway::audit
