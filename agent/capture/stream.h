#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace spillway {

// Fills the front of a buffer and returns how many bytes it gave, which is 0 only at the end.
using ByteSource = std::function<std::size_t(std::span<char>)>;

// Looks ahead in a source. Its buffer grows as bytes arrive, never on the word of a length field.
class ByteStream {
 public:
  explicit ByteStream(ByteSource source) : source_(std::move(source)) {}

  // The next `count` bytes, or all that remain. They are valid until the next peek.
  std::string_view peek(std::size_t count);
  // At least one byte, unless none remains.
  std::string_view peek_some();
  // Passes bytes that a peek has shown.
  void skip(std::size_t count) { begin_ += count; }

 private:
  ByteSource source_;
  std::vector<char> buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  bool exhausted_ = false;
};

}  // namespace spillway
