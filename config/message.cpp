#include "config/message.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "config/settings.h"
#include "config/text.h"

namespace spillway {
namespace {

constexpr std::size_t kMaxExcerptBytes = 60;
constexpr std::size_t kMaxSlips = 2;

// Levenshtein distance.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replace = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replace, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

std::string_view last_part(std::string_view name) { return name.substr(name.rfind('.') + 1); }

}  // namespace

void refuse(std::string_view origin, std::string_view cause, std::string_view remedy) {
  throw SettingsError(fmt::format("{}: {}; {}", origin, cause, remedy));
}

std::string origin_at(std::string_view source, std::size_t line) {
  return fmt::format("{}:{}", source, line);
}

std::string escaped(std::string_view text) {
  // A slip, such as no space after the colon, can put Sysdig's access key inside other text.
  constexpr std::string_view kSecretKey = "customerid";
  if (const std::size_t at = lowercase(text).find(kSecretKey); at != std::string::npos) {
    text = text.substr(0, at + kSecretKey.size());
  }
  const std::string_view ellipsis = text.size() > kMaxExcerptBytes ? "..." : "";
  const std::string quoted = fmt::format("{:?}", text.substr(0, kMaxExcerptBytes));
  return fmt::format("{}{}", quoted.substr(1, quoted.size() - 2), ellipsis);
}

std::string excerpt(std::string_view text) { return fmt::format("'{}'", escaped(text)); }

std::string_view closest_choice(std::string_view word, std::span<const std::string_view> choices) {
  const std::string typed = lowercase(word.substr(0, kMaxExcerptBytes));
  std::string_view best;
  std::size_t fewest = std::min(kMaxSlips, typed.size() / 2) + 1;
  for (const std::string_view choice : choices) {
    // The second distance finds a key that is in the wrong section.
    const std::size_t slips = std::min(edit_distance(typed, lowercase(choice)),
                                       edit_distance(last_part(typed), last_part(choice)) + 1);
    if (slips < fewest) {
      fewest = slips;
      best = choice;
    }
  }
  return best;
}

std::string suggest(std::string_view word, std::span<const std::string_view> choices) {
  const std::string_view choice = closest_choice(word, choices);
  if (!choice.empty()) return fmt::format("did you mean '{}'?", choice);
  return fmt::format("use one of {}", fmt::join(choices, ", "));
}

}  // namespace spillway
