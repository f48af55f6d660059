#pragma once

#include <sys/mman.h>

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstring>
#include <memory>
#include <string_view>
#include <system_error>

namespace spillway {

// The elements of a BPF array, which the kernel goes on changing.
template <typename T>
std::shared_ptr<T> map_array(int map_fd, std::size_t elements) {
  const std::size_t bytes = elements * sizeof(T);
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, map_fd, 0);
  if (memory == MAP_FAILED) {
    throw std::system_error(errno, std::generic_category(), "cannot map the gate's memory");
  }
  return {static_cast<T*>(memory), [bytes](T* array) { munmap(array, bytes); }};
}

template <typename T>
T load_shared(T& value) {
  return std::atomic_ref(value).load(std::memory_order_relaxed);
}

template <typename T>
void store_shared(T& place, std::type_identity_t<T> value) {
  std::atomic_ref(place).store(value, std::memory_order_relaxed);
}

// The kernel's text ends at a zero, or at the end of its array.
template <typename Array>
std::string_view text_of(const Array& characters) {
  return {characters, strnlen(characters, sizeof(characters))};
}

}  // namespace spillway
