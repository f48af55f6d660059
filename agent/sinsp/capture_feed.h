#pragma once

#include <libscap/engine/savefile/scap_reader.h>

#include <exception>
#include <optional>
#include <string>
#include <string_view>

#include "agent/capture/reader.h"

class sinsp;

namespace spillway {

// Takes the place of libscap's file reader, so that libscap sees checked blocks only. To libscap,
// every capture is whole: it ends cleanly where the CaptureReader stops.
class CaptureFeed {
 public:
  // Opens `inspector`, which must be closed before the feed is destroyed.
  CaptureFeed(sinsp& inspector, CaptureReader& reader);
  CaptureFeed(const CaptureFeed&) = delete;
  CaptureFeed& operator=(const CaptureFeed&) = delete;

  // Throws what stopped the reader, if anything did.
  void check_end() const;

 private:
  std::size_t take(char* into, std::size_t count) noexcept;
  bool refill();

  CaptureReader& reader_;
  scap_reader_t callbacks_{};
  std::string_view unread_;
  std::string_view queued_;  // follows `unread_`
  std::string machine_;
  bool in_tables_ = false;
  bool ended_ = false;
  std::exception_ptr failure_;
};

}  // namespace spillway
