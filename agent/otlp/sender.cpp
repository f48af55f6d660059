#include "agent/otlp/sender.h"

#include <fmt/core.h>
#include <grpc/grpc.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/security/credentials.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <utility>

#include "agent/api/transport.h"
#include "agent/system/text.h"
#include "agent/system/tls_files.h"
#include "config/values.h"
#include "error_details.pb.h"
#include "opentelemetry/proto/collector/metrics/v1/metrics_service.pb.h"

namespace spillway {
namespace {

using opentelemetry::proto::collector::metrics::v1::ExportMetricsServiceResponse;
using std::chrono::milliseconds;
using Verdict = OtlpReply::Verdict;

constexpr const char* kMethod = "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export";
constexpr std::size_t kMaxCauseBytes = 400;
constexpr std::int64_t kMaxRetryDelaySeconds = 3600;

constexpr std::array kRetryableCodes = {grpc::CANCELLED,   grpc::DEADLINE_EXCEEDED,
                                        grpc::ABORTED,     grpc::OUT_OF_RANGE,
                                        grpc::UNAVAILABLE, grpc::DATA_LOSS};

// gRPC aborts the process on an illegal header.
void check_header(const std::string& name, const std::string& value) {
  const grpc_slice key = grpc_slice_from_static_buffer(name.data(), name.size());
  const bool printable_ascii =
      std::all_of(value.begin(), value.end(), [](char c) { return c >= ' ' && c <= '~'; });
  if (grpc_header_key_is_legal(key) == 0 || !printable_ascii) {
    throw SettingsError(
        "otlp.headers: gRPC cannot send one of these; use a-z, 0-9, '-', '_' and '.' in names, and "
        "printable ASCII in values");
  }
}

std::shared_ptr<grpc::ChannelCredentials> credentials_for(const OtlpSettings& settings) {
  if (settings.insecure) return grpc::InsecureChannelCredentials();
  const TlsPems pems = read_tls(settings.tls, "otlp.tls.");
  return grpc::SslCredentials(
      {.pem_root_certs = pems.ca, .pem_private_key = pems.key, .pem_cert_chain = pems.certificate});
}

std::optional<milliseconds> retry_delay_of(const grpc::Status& status) {
  rpc::Status parsed;
  if (!parsed.ParseFromString(status.error_details())) return std::nullopt;
  for (const auto& detail : parsed.details()) {
    rpc::RetryInfo info;
    if (!detail.type_url().ends_with("/google.rpc.RetryInfo")) continue;
    if (!info.ParseFromString(detail.value())) continue;
    const auto& delay = info.retry_delay();
    return std::chrono::seconds(
               std::clamp<std::int64_t>(delay.seconds(), 0, kMaxRetryDelaySeconds)) +
           std::chrono::ceil<milliseconds>(std::chrono::nanoseconds(std::max(delay.nanos(), 0)));
  }
  return std::nullopt;
}

OtlpReply judge_failure(const grpc::Status& status) {
  const grpc::StatusCode code = status.error_code();
  const std::optional<milliseconds> delay = retry_delay_of(status);
  const bool retryable = std::count(kRetryableCodes.begin(), kRetryableCodes.end(), code) > 0 ||
                         (code == grpc::RESOURCE_EXHAUSTED && delay.has_value());
  return {retryable ? Verdict::kRetry : Verdict::kRefused, code, delay.value_or(milliseconds(0)),
          fmt::format("gRPC status {}: {}", static_cast<int>(code), status.error_message())};
}

// A message with no rejected points is the receiver's way to warn.
OtlpReply judge_success(const ExportMetricsServiceResponse& response) {
  const auto& partial = response.partial_success();
  if (partial.rejected_data_points() == 0 && partial.error_message().empty()) return {};
  return {Verdict::kPartlyAccepted, grpc::OK, milliseconds(0),
          fmt::format("{} points rejected: {}", partial.rejected_data_points(),
                      partial.error_message())};
}

void hide(std::string& text, std::string_view secret) {
  constexpr std::string_view kMask = "***";
  if (secret.empty()) return;
  for (auto at = text.find(secret); at != std::string::npos;
       at = text.find(secret, at + kMask.size())) {
    text.replace(at, secret.size(), kMask);
  }
}

}  // namespace

OtlpSender::OtlpSender(OtlpSettings settings)
    : settings_(std::move(settings)),
      address_(format_listen_address(settings_.endpoint)),
      credentials_(credentials_for(settings_)) {
  for (const auto& [name, value] : settings_.headers) check_header(name, value);
  // Left alone, gRPC writes a line to standard error for every failed handshake.
  adopt_grpc_log();
}

OtlpReply OtlpSender::send(const std::string& request, milliseconds timeout,
                           const std::stop_token& stop) {
  if (!channel_) connect();
  grpc::CompletionQueue completions;
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + timeout);
  for (const auto& [name, value] : settings_.headers) context.AddMetadata(name, value);
  const std::stop_callback cancel(stop, [&context] { context.TryCancel(); });

  // Requests wait in serialized form, which is far smaller, so the call takes bytes.
  const grpc::Slice bytes(request);
  grpc::TemplatedGenericStub<grpc::ByteBuffer, ExportMetricsServiceResponse> stub(channel_);
  ExportMetricsServiceResponse response;
  grpc::Status status;
  const auto call =
      stub.PrepareUnaryCall(&context, kMethod, grpc::ByteBuffer(&bytes, 1), &completions);
  call->StartCall();
  call->Finish(&response, &status, nullptr);
  completions.Shutdown();
  void* tag = nullptr;
  bool ok = false;
  while (completions.Next(&tag, &ok)) {
  }

  OtlpReply reply = status.ok() ? judge_success(response) : judge_failure(status);
  reply.cause = loggable(std::move(reply.cause));
  // A broken channel would reconnect on a schedule of its own, of up to two minutes. With a new
  // one, each retry resolves the name and connects, and nothing runs in between.
  const bool unreachable = reply.code == grpc::UNAVAILABLE || reply.code == grpc::DEADLINE_EXCEEDED;
  if (unreachable && reply.retry_delay == milliseconds(0)) channel_.reset();
  return reply;
}

void OtlpSender::connect() {
  grpc::ChannelArguments arguments;
  arguments.SetUserAgentPrefix("spillway");
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  channel_ = grpc::CreateCustomChannel("dns:///" + address_, credentials_, arguments);
}

// A receiver may quote a header that it refused, whole or without its scheme ("Bearer").
std::string OtlpSender::loggable(std::string text) const {
  for (const auto& header : settings_.headers) {
    const std::string_view value = header.second;
    hide(text, value);
    hide(text, value.substr(value.rfind(' ') + 1));
  }
  return printable(std::string_view(text).substr(0, kMaxCauseBytes));
}

}  // namespace spillway
