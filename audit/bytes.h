#pragma once

#include <bit>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

namespace spillway::audit {

using Bytes = std::span<const unsigned char>;
using MutableBytes = std::span<unsigned char>;

// A struct without padding, whose bytes in memory are its bytes on disk.
template <typename T>
concept Stored =
    std::has_unique_object_representations_v<T> && std::endian::native == std::endian::little;

template <Stored T>
Bytes bytes_of(const T& value) {
  return {reinterpret_cast<const unsigned char*>(&value), sizeof value};
}

template <Stored T>
MutableBytes mutable_bytes_of(T& value) {
  return {reinterpret_cast<unsigned char*>(&value), sizeof value};
}

inline Bytes from_text(std::string_view text) {
  return {reinterpret_cast<const unsigned char*>(text.data()), text.size()};
}

inline std::string to_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace spillway::audit
