#pragma once

#include <cerrno>
#include <cstdio>
#include <string_view>
#include <system_error>

namespace spillway {

// To standard output. False if the reader has gone.
inline bool print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) {
    return true;
  }
  if (errno == EPIPE) return false;
  throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
}

}  // namespace spillway
