#pragma once

#include <string>
#include <string_view>

namespace spillway {

// Replaces each malformed sequence with U+FFFD. The kernel cuts names at a byte, not a character.
std::string repair_utf8(std::string_view text);

// For terminals and logs: repairs the text, then writes each character that could move the cursor,
// break the line or reorder it as an escape such as \n, \x1b or \u202e.
std::string printable(std::string_view text);

}  // namespace spillway
