#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace spillway {

// The likely fix for a `problem` that yaml-cpp reports at lines[line].
std::string_view syntax_remedy(std::string_view problem, std::span<const std::string> lines,
                               std::size_t line);

}  // namespace spillway
