#pragma once

#include <cstddef>
#include <string_view>

namespace spillway {

// What was found in the place of a capture, and what to do about it.
struct FileKind {
  std::string_view name;
  std::string_view remedy;
};

inline constexpr std::string_view kGiveSyscalls = "give a capture of syscalls, as sysdig -w writes";
inline constexpr std::size_t kBytesThatTellAKind = 512;

// Judges a file that is no capture by its first bytes.
FileKind kind_of_file(std::string_view start);

}  // namespace spillway
