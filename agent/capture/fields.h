#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <cstring>
#include <string_view>

#include "agent/capture/errors.h"

namespace spillway {

// Takes fields from the front of a record, and throws CaptureDamage rather than pass its end.
class Fields {
 public:
  // `what` names the record in messages, as in "the process list".
  Fields(std::string_view bytes, std::string_view what) : bytes_(bytes), what_(what) {}

  std::size_t left() const { return bytes_.size(); }

  std::string_view take(std::size_t count) {
    if (count > bytes_.size()) fail("a field runs past its end");
    const std::string_view taken = bytes_.substr(0, count);
    bytes_.remove_prefix(count);
    return taken;
  }

  template <typename T>
  T take() {
    T value;
    std::memcpy(&value, take(sizeof(T)).data(), sizeof(T));
    return value;
  }

  // The next `count` bytes, as a record of their own.
  Fields part(std::size_t count) { return {take(count), what_}; }

  [[noreturn]] void fail(std::string_view why) const {
    throw CaptureDamage(fmt::format("{} is corrupt ({})", what_, why));
  }

 private:
  std::string_view bytes_;
  std::string_view what_;
};

}  // namespace spillway
