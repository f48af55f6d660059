#pragma once

#include <stdexcept>

namespace spillway::audit {

// One line, which names the file, the cause and the remedy.
class TrailError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace spillway::audit
