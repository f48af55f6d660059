#include "config/syntax_remedy.h"

#include <yaml-cpp/exceptions.h>

#include "config/text.h"

namespace spillway {

std::string_view syntax_remedy(std::string_view problem, std::span<const std::string> lines,
                               std::size_t line) {
  // The parser often notices a slip one line late.
  for (std::size_t i = line == 0 ? 0 : line - 1; i <= line && i < lines.size(); ++i) {
    const std::string_view text = trim(lines[i]);
    if (text.starts_with("```")) return "remove the Markdown fence";
    if (text.starts_with("//")) return "start comments with #, not //";
    if (i == line && text.find(": [") != std::string_view::npos &&
        text.find("]:") != std::string_view::npos) {
      return "put quotes around an IPv6 address, as in \"[::1]:9544\"";
    }
  }
  if (problem == YAML::ErrorMsg::UNKNOWN_ANCHOR) {
    return "define it with &NAME above this line, or put quotes around the value";
  }
  if (problem == YAML::ErrorMsg::END_OF_SEQ_FLOW || problem == YAML::ErrorMsg::END_OF_MAP_FLOW) {
    return "look for a missing comma or closing bracket here or above";
  }
  if (problem.starts_with(YAML::ErrorMsg::INVALID_ESCAPE)) {
    return "use single quotes around a value that has backslashes";
  }
  if (problem.starts_with(YAML::ErrorMsg::INVALID_UNICODE)) {
    return "write the character itself, not its \\u escape";
  }
  return "check the indentation and the space after each colon here and on the line above, and "
         "put quotes around a value that has ': ' in it or starts with punctuation";
}

}  // namespace spillway
