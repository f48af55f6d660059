#include "agent/cli/head_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <sstream>
#include <system_error>

#include "agent/cli/audit_text.h"
#include "agent/system/descriptor.h"
#include "agent/system/files.h"

namespace spillway {
namespace {

using Json = nlohmann::ordered_json;

// Years of a challenge a minute. It stops a device or a wrong file from filling the memory.
constexpr std::size_t kLargestBytes = std::size_t{1} << 30;

std::string read_text(const std::string& path) {
  const auto failure = [&](int error) {
    return std::runtime_error(
        fmt::format("cannot read '{}': {}; give --head a file that this user may read", path,
                    std::generic_category().message(error)));
  };
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file && errno == ENOENT) return "";
  if (!file) throw failure(errno);
  std::string text;
  std::array<char, 1 << 16> buffer{};
  while (const ssize_t size = ::read(file.get(), buffer.data(), buffer.size())) {
    if (size < 0) throw failure(errno);
    text.append(buffer.data(), size);
    if (text.size() > kLargestBytes) throw failure(EFBIG);
  }
  return text;
}

std::optional<std::string> from_hex(const Json& value) {
  if (!value.is_string()) return std::nullopt;
  const auto& hex = value.get_ref<const std::string&>();
  if (hex.empty() || hex.size() % 2 != 0) return std::nullopt;
  std::string bytes;
  for (const char* pair = hex.data(); pair != hex.data() + hex.size(); pair += 2) {
    unsigned char byte = 0;
    if (std::from_chars(pair, pair + 2, byte, 16).ptr != pair + 2) return std::nullopt;
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

std::optional<v1::AuditHead> parse_head(const std::string& line) {
  Json json = Json::parse(line, nullptr, /*allow_exceptions=*/false);
  if (!json.is_object()) return std::nullopt;
  for (const char* key : {"file", "block", "offset", "sealed_ns"}) {
    if (!json[key].is_number_unsigned()) return std::nullopt;
  }
  const std::optional<std::string> hash = from_hex(json["hash"]);
  if (!hash) return std::nullopt;
  v1::AuditHead head;
  head.set_file(json["file"].get<std::uint64_t>());
  head.set_block(json["block"].get<std::uint64_t>());
  head.set_offset(json["offset"].get<std::uint64_t>());
  head.set_sealed_ns(json["sealed_ns"].get<std::uint64_t>());
  head.set_hash(*hash);
  return head;
}

std::vector<v1::AuditHead> parse_heads(const std::string& text, const std::string& path) {
  std::vector<v1::AuditHead> heads;
  std::istringstream lines(text);
  std::size_t number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
    std::optional<v1::AuditHead> head = parse_head(line);
    if (!head) {
      throw std::runtime_error(fmt::format(
          "{}:{}: the line is not a head; give --head the file as audit challenge wrote it", path,
          number));
    }
    heads.push_back(std::move(*head));
  }
  return heads;
}

// Two challengers at once must not drop each other's head. The file itself is replaced, so the
// lock is on its directory, where that can be locked at all.
Descriptor lock_directory_of(const std::string& path) {
  const auto file = std::filesystem::weakly_canonical(std::filesystem::absolute(path));
  Descriptor directory(::open(file.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (directory) ::flock(directory.get(), LOCK_EX);
  return directory;
}

}  // namespace

std::vector<v1::AuditHead> read_heads(const std::string& path) {
  return parse_heads(read_text(path), path);
}

bool remember_head(const std::string& path, const v1::AuditHead& head) {
  const Descriptor lock = lock_directory_of(path);
  std::string text = read_text(path);
  const auto is_same = [&](const v1::AuditHead& known) {
    return known.block() == head.block() && known.hash() == head.hash();
  };
  if (std::ranges::any_of(parse_heads(text, path), is_same)) return false;
  if (!text.empty() && !text.ends_with('\n')) text += '\n';
  const Json line{{"file", head.file()},
                  {"block", head.block()},
                  {"offset", head.offset()},
                  {"hash", to_hex(head.hash())},
                  {"sealed_ns", head.sealed_ns()}};
  write_file_atomically(path, text + line.dump() + '\n');
  return true;
}

}  // namespace spillway
