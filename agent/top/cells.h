#pragma once

#include <string>
#include <string_view>

#include "agent/top/screen.h"

namespace spillway::top {

// Escapes whatever in a name the terminal would act on or could not show.
std::string displayable(std::string_view name, bool unicode);

// These take displayable text, and measure it in the terminal's cells.
int width_of(std::string_view text);
Line clip(const Line& line, int width);

// Pads text to `width`, or cuts it and marks the cut with a tilde.
enum class Keep { kStart, kEnd };
std::string fit(std::string_view text, int width, Keep keep = Keep::kStart);

std::string format_count(double count);       // 12.3k
std::string format_bytes(double bytes);       // 1.5 MiB
std::string format_percent(double share);     // 99.5%, and 0% or 100% only when it is exactly that
std::string format_millicores(double cores);  // 20m

}  // namespace spillway::top
