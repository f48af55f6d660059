#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace spillway {

constexpr std::size_t kMaxSettingsBytes = std::size_t{256} * 1024;

// Reads just past kMaxSettingsBytes at most, so an endless file is safe. Throws SettingsError.
std::string read_settings_file(const std::string& path);

// Splits UTF-8 or UTF-16 text into UTF-8 lines, and removes what an editor does not show: byte
// order marks, carriage returns and trailing blanks. Throws SettingsError, naming `source`, for
// what is too large or is not text.
std::vector<std::string> decode_lines(std::string_view bytes, std::string_view source);

bool is_utf8(std::string_view text);
std::string_view trim(std::string_view text);
std::string lowercase(std::string_view text);

}  // namespace spillway
