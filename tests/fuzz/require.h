#pragma once

#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace spillway {

// Ends the run, which makes libFuzzer save the input, unless the invariant holds.
inline void require(bool holds, const char* invariant, std::string_view evidence = {}) {
  if (holds) return;
  std::fprintf(stderr, "broken invariant: %s\n", invariant);
  if (!evidence.empty()) std::fwrite(evidence.data(), 1, evidence.size(), stderr);
  std::fputc('\n', stderr);
  std::abort();
}

}  // namespace spillway
