#pragma once

#include <stdexcept>

namespace spillway {

// The capture cannot be read beyond this point. What came before it stands.
class CaptureDamage : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// There is nothing to report: the input is no capture, or cannot be had.
class CaptureRefusal : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace spillway
