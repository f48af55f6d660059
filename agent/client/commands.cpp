#include "agent/client/commands.h"

#include <fmt/chrono.h>
#include <poll.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <thread>

#include "agent/client/output.h"
#include "agent/client/stub.h"
#include "agent/system/text.h"

namespace spillway {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::chrono::seconds kDeadline{15};

// Protobuf's own JSON would quote 64-bit counts, and let terminal controls through.
Json to_json(const google::protobuf::Message& message) {
  using Field = google::protobuf::FieldDescriptor;
  const google::protobuf::Reflection& values = *message.GetReflection();
  Json json;
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const Field* field = message.GetDescriptor()->field(i);
    if (field->has_presence() && !values.HasField(message, field)) continue;
    Json& value = json[field->name()];
    switch (field->cpp_type()) {
      case Field::CPPTYPE_STRING:
        value = values.GetString(message, field);
        break;
      case Field::CPPTYPE_DOUBLE:
        value = values.GetDouble(message, field);
        break;
      case Field::CPPTYPE_INT64:
        value = values.GetInt64(message, field);
        break;
      case Field::CPPTYPE_UINT64:
        value = values.GetUInt64(message, field);
        break;
      case Field::CPPTYPE_BOOL:
        value = values.GetBool(message, field);
        break;
      case Field::CPPTYPE_MESSAGE:
        value = to_json(values.GetMessage(message, field));
        break;
      default:
        throw std::logic_error("no JSON form for " + field->full_name());
    }
  }
  return json;
}

std::string json_text(const google::protobuf::Message& message, int indent) {
  return to_json(message).dump(indent, ' ', /*ensure_ascii=*/true) + '\n';
}

std::string describe(const v1::Status& status) {
  std::string text;
  const auto row = [&](std::string_view name, const std::string& value) {
    text += fmt::format("{:<10} {}\n", name, printable(value));
  };
  const v1::Calls& calls = status.calls();
  row("version", status.version());
  row("scope", status.scope());
  row("uptime", fmt::format("{:.0f} s", status.uptime_seconds()));
  row("shedding", status.shedding());
  row("policy", status.policy());
  row("set-point", fmt::format("{:g}m", status.set_point_cores() * 1000));
  row("cpu", fmt::format("{:.1f}m{}", status.used_cores() * 1000,
                         status.saturated() ? ", saturated" : ""));
  row("memory",
      fmt::format("{:.1f} MiB", static_cast<double>(status.resident_memory_bytes()) / (1 << 20)));
  row("target", fmt::format("{:.0f} calls/s", status.target_calls_per_second()));
  row("calls", fmt::format("{} offered, {} kept, {} shed, {} lost", calls.offered(), calls.kept(),
                           calls.shed(), calls.lost()));
  if (status.has_audit()) {
    const v1::AuditStatus& audit = status.audit();
    row("audit", fmt::format("{} recorded, {} withheld, {} lost; {} blocks, {} failed writes",
                             audit.recorded(), audit.withheld(), audit.lost(), audit.blocks(),
                             audit.write_failures()));
  }
  if (!status.last_reload_successful()) row("reload", "failed; see the agent's log");
  if (status.policy_fallbacks() > 0) {
    row("fallbacks", fmt::format("{}; see the agent's log", status.policy_fallbacks()));
  }
  return text;
}

std::string describe(const v1::Event& event) {
  constexpr std::uint64_t kSecond = 1'000'000'000;
  const auto time = static_cast<std::time_t>(event.time_unix_nano() / kSecond);
  const std::string container = event.container_id().empty() ? "" : "@" + event.container_id();
  const std::string line =
      fmt::format("{:%T}.{:06} {}[{}]{} {}({}) = {} <{:.6f}> x{:.1f}", fmt::localtime(time),
                  event.time_unix_nano() % kSecond / 1000, event.program(), event.pid(), container,
                  event.syscall(), event.target(), event.result(), event.seconds(), event.weight());
  return printable(line) + '\n';
}

// A quiet stream writes nothing, so it would not learn from EPIPE that its reader has gone.
void wait_for_closed_output(const std::stop_token& stop) {
  constexpr int kMilliseconds = 200;
  pollfd output{STDOUT_FILENO, 0, 0};
  while (!stop.stop_requested() && poll(&output, 1, kMilliseconds) <= 0) {
  }
}

}  // namespace

int status_command(const ConnectOptions& options, bool json) {
  const auto agent = connect(options);
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + kDeadline);
  v1::Status status;
  throw_unless_ok(agent->GetStatus(&context, {}, &status), options);
  print(json ? json_text(status, 2) : describe(status));
  return 0;
}

int set_command(const ConnectOptions& options, const std::string& key, const std::string& value) {
  if (repair_utf8(key) != key || repair_utf8(value) != value) {
    throw SettingsError("the key or value is not text; write it in UTF-8");
  }
  const auto agent = connect(options);
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + kDeadline);
  v1::UpdateSettingsRequest request;
  (*request.mutable_values())[key] = value;
  v1::Settings settings;
  throw_unless_ok(agent->UpdateSettings(&context, request, &settings), options);
  print(fmt::format("{} is {} until the next reload\n", printable(key), printable(value)));
  return 0;
}

v1::ChallengeResponse send_challenge(const ConnectOptions& options,
                                     const v1::ChallengeRequest& request) {
  const auto agent = connect(options);
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + kDeadline);
  v1::ChallengeResponse response;
  throw_unless_ok(agent->Challenge(&context, request, &response), options);
  return response;
}

int events_command(const ConnectOptions& options, const std::string& filter, bool json) {
  if (repair_utf8(filter) != filter) throw SettingsError("the filter is not text; use UTF-8");
  const auto agent = connect(options);
  grpc::ClientContext context;
  v1::WatchEventsRequest request;
  request.set_filter(filter);
  const auto stream = agent->WatchEvents(&context, request);

  std::atomic<bool> unread = false;
  const auto give_up = [&] {
    unread = true;
    context.TryCancel();
  };
  const std::jthread watcher([&](const std::stop_token& stop) {
    wait_for_closed_output(stop);
    give_up();
  });

  for (v1::Events batch; stream->Read(&batch);) {
    std::string text;
    for (const v1::Event& event : batch.events()) {
      text += json ? json_text(event, -1) : describe(event);
    }
    if (!print(text)) give_up();
    if (batch.missed() > 0 && !unread) {
      fmt::print(stderr, "spillway: missed {} events; read faster or narrow the filter\n",
                 batch.missed());
    }
  }
  const grpc::Status status = stream->Finish();
  if (!unread) throw_unless_ok(status, options);
  return 0;
}

}  // namespace spillway
