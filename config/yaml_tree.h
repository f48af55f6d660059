#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace spillway {

// A YAML value that knows where it was written. Aliases and merge keys are already expanded, and
// the keys of a map are distinct.
struct YamlNode {
  enum class Kind : std::uint8_t { kNull, kScalar, kList, kMap };

  Kind kind = Kind::kNull;
  std::string key{};                 // if the parent is a map
  std::string text{};                // of a scalar
  std::vector<YamlNode> children{};  // of a list or a map, in the file's order
  std::string origin{};              // such as "spillway.yaml:7"; the key's line if there is a key
  std::size_t anchor = 0;            // above zero if an alias repeats this value

  // The member of a map with this key, or null.
  [[nodiscard]] const YamlNode* find(std::string_view name) const;
};

// Reads one YAML or JSON document in UTF-8 or UTF-16, with bounded time and memory, and with no
// schema in mind. `source` names the text in origins. Throws SettingsError.
YamlNode parse_yaml(std::string_view bytes, std::string_view source);
// The same, after decode_lines.
YamlNode parse_yaml(std::vector<std::string> lines, std::string_view source);

// The tree in block style, ending in a newline.
std::string write_yaml(const YamlNode& root);

}  // namespace spillway
