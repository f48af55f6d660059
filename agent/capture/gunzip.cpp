#include "agent/capture/gunzip.h"

#define ZLIB_CONST
#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <memory>
#include <new>

#include "agent/capture/errors.h"

namespace spillway {
namespace {

constexpr int kGzipFormat = 16;  // added to zlib's window size

// libscap's own reader, gzread, takes a stream that stops short for one that is complete.
class Inflater {
 public:
  explicit Inflater(ByteStream& zipped) : zipped_(zipped) {
    if (inflateInit2(&zlib_, MAX_WBITS + kGzipFormat) != Z_OK) throw std::bad_alloc();
  }
  ~Inflater() { inflateEnd(&zlib_); }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;

  std::size_t read(std::span<char> buffer) {
    zlib_.next_out = reinterpret_cast<Bytef*>(buffer.data());
    zlib_.avail_out = static_cast<uInt>(buffer.size());
    while (zlib_.avail_out == buffer.size()) {
      if (status_ == Z_STREAM_END && !begin_next_member()) break;
      if (status_ != Z_OK) fail();
      // zlib may hold output for input that it has taken already, so it goes first.
      const std::string_view input = starved_ ? zipped_.peek_some() : std::string_view();
      zlib_.next_in = reinterpret_cast<const Bytef*>(input.data());
      zlib_.avail_in = static_cast<uInt>(input.size());
      status_ = inflate(&zlib_, Z_NO_FLUSH);
      zipped_.skip(input.size() - zlib_.avail_in);
      if (status_ == Z_BUF_ERROR && !starved_) status_ = Z_OK;
      starved_ = zlib_.avail_out > 0;
    }
    return buffer.size() - zlib_.avail_out;
  }

 private:
  // Like gzip, this passes the zeros with which tapes and `dd conv=sync` pad a file.
  bool begin_next_member() {
    while (zipped_.peek(1) == std::string_view("\0", 1)) {
      const std::string_view bytes = zipped_.peek_some();
      zipped_.skip(std::min(bytes.find_first_not_of('\0'), bytes.size()));
    }
    if (!is_at_gzip(zipped_)) return false;
    status_ = inflateReset(&zlib_);
    return true;
  }

  [[noreturn]] void fail() const {
    if (status_ == Z_BUF_ERROR) throw CaptureDamage("the gzip stream is truncated");
    throw CaptureDamage(fmt::format("the gzip stream is corrupt ({}), perhaps from an earlier byte",
                                    zlib_.msg ? zlib_.msg : zError(status_)));
  }

  ByteStream& zipped_;
  z_stream zlib_{};
  int status_ = Z_OK;
  bool starved_ = true;
};

}  // namespace

bool is_at_gzip(ByteStream& stream) { return stream.peek(2) == "\x1f\x8b"; }

ByteSource gunzip(ByteStream& zipped) {
  return [inflater = std::make_shared<Inflater>(zipped)](std::span<char> buffer) {
    return inflater->read(buffer);
  };
}

}  // namespace spillway
