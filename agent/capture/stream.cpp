#include "agent/capture/stream.h"

#include <algorithm>
#include <cstring>

namespace spillway {
namespace {

constexpr std::size_t kLeastBufferBytes = 32 * 1024;

}  // namespace

std::string_view ByteStream::peek(std::size_t count) {
  while (end_ - begin_ < count && !exhausted_) {
    if (begin_ > 0) {
      std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
      end_ -= std::exchange(begin_, 0);
    }
    if (end_ == buffer_.size()) {
      buffer_.resize(std::max(kLeastBufferBytes, std::min(count, 2 * end_)));
    }
    const std::size_t got = source_(std::span(buffer_).subspan(end_));
    exhausted_ = got == 0;
    end_ += got;
  }
  return {buffer_.data() + begin_, std::min(count, end_ - begin_)};
}

std::string_view ByteStream::peek_some() {
  peek(1);
  return {buffer_.data() + begin_, end_ - begin_};
}

}  // namespace spillway
