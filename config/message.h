#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace spillway {

// Printed in the place of a secret.
inline constexpr std::string_view kHidden = "(hidden)";

// Throws a SettingsError that reads "ORIGIN: cause; remedy".
[[noreturn]] void refuse(std::string_view origin, std::string_view cause, std::string_view remedy);

// "FILE:LINE", with lines counted from 1.
std::string origin_at(std::string_view source, std::size_t line);

// The user's text, shortened and escaped so that a message stays one short line.
std::string escaped(std::string_view text);

// The same, in quotes.
std::string excerpt(std::string_view text);

// The choice that `word` is most likely a slip for, or empty if none is close.
std::string_view closest_choice(std::string_view word, std::span<const std::string_view> choices);

// "did you mean 'X'?" if a choice is close to `word`, otherwise the list of choices.
std::string suggest(std::string_view word, std::span<const std::string_view> choices);

}  // namespace spillway
