#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>

#include "config/settings.h"

namespace grpc {
class Channel;
class ChannelCredentials;
}  // namespace grpc

namespace spillway {

// What became of one attempt, in the terms of the OTLP specification.
struct OtlpReply {
  enum class Verdict : std::uint8_t { kAccepted, kPartlyAccepted, kRetry, kRefused };

  Verdict verdict = Verdict::kAccepted;
  int code = 0;                              // gRPC's
  std::chrono::milliseconds retry_delay{0};  // the least wait that the receiver asked for
  std::string cause;                         // safe to log
};

// Makes single Export calls. For one thread at a time.
class OtlpSender {
 public:
  // Connects only when there is something to send. Throws SettingsError.
  explicit OtlpSender(OtlpSettings settings);

  // Blocks until the reply, the timeout or a stop.
  OtlpReply send(const std::string& request, std::chrono::milliseconds timeout,
                 const std::stop_token& stop);

  const std::string& address() const { return address_; }

 private:
  void connect();
  std::string loggable(std::string text) const;

  OtlpSettings settings_;
  std::string address_;
  std::shared_ptr<grpc::ChannelCredentials> credentials_;
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace spillway
