#include "agent/top/feed.h"

#include <fmt/core.h>

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <thread>
#include <utility>

#include "agent/client/stub.h"

namespace spillway::top {
namespace {

constexpr std::chrono::seconds kPatience{10};
// While the terminal is blocked, as by Ctrl-S, nothing takes the samples.
constexpr std::size_t kMostWaiting = 8;

Counters counters_of(const v1::Calls& calls) {
  return {.offered = static_cast<double>(calls.offered()),
          .kept = static_cast<double>(calls.kept()),
          .shed = static_cast<double>(calls.shed()),
          .lost = static_cast<double>(calls.lost())};
}

void add_bytes(Counters& counters, const std::string& direction, std::uint64_t bytes) {
  (direction == "read" ? counters.read_bytes : counters.written_bytes) +=
      static_cast<double>(bytes);
}

Entry entry_of(const v1::Program& program) {
  Entry entry{{program.program(), program.container_id()}, counters_of(program.calls())};
  for (const v1::Io& io : program.io()) {
    add_bytes(entry.totals, io.direction(), io.bytes());
    entry.totals.errors += static_cast<double>(io.errors());
  }
  return entry;
}

Entry entry_of(const v1::Program& program, const std::string& target, const std::string& direction,
               const v1::Estimate& estimate) {
  Entry entry{{program.program(), program.container_id(), target, direction},
              {.operations = static_cast<double>(estimate.operations()),
               .variance = estimate.standard_error() * estimate.standard_error(),
               .samples = static_cast<double>(estimate.samples())}};
  add_bytes(entry.totals, direction, estimate.bytes());
  return entry;
}

std::string endpoint_of(const v1::Connection& connection) {
  const std::string& address = connection.server_address();
  if (connection.role().empty()) return address;  // (other) or (unknown)
  const bool ipv6 = address.find(':') != std::string::npos;
  return fmt::format("{} {}:{}", connection.role() == "client" ? "to" : "on",
                     ipv6 ? "[" + address + "]" : address, connection.server_port());
}

Sample sample_of(const v1::Sample& message) {
  const v1::Status& status = message.status();
  Sample sample;
  sample.status = {.scope = status.scope(),
                   .shedding = status.shedding(),
                   .policy = status.policy(),
                   .set_point_cores = status.set_point_cores(),
                   .used_cores = status.used_cores(),
                   .uptime_seconds = status.uptime_seconds(),
                   .saturated = status.saturated(),
                   .calls = counters_of(status.calls())};
  for (const v1::Program& program : message.programs()) {
    sample.programs.push_back(entry_of(program));
    for (const v1::File& file : program.files()) {
      sample.files.push_back(entry_of(program, file.path(), file.direction(), file.estimate()));
    }
    for (const v1::Connection& each : program.connections()) {
      sample.connections.push_back(
          entry_of(program, endpoint_of(each), each.direction(), each.estimate()));
    }
  }
  return sample;
}

}  // namespace

class Feed::Stream {
 public:
  explicit Stream(const ConnectOptions& options)
      : address_(options.address), stub_(connect(options)), reader_([this] { read(); }) {}

  ~Stream() {
    context_.TryCancel();
    reader_.join();
  }

  void wait_for_first(const ConnectOptions& options) {
    std::unique_lock lock(mutex_);
    if (!changed_.wait_for(lock, kPatience, [&] { return !samples_.empty() || end_; })) {
      throw_unless_ok({grpc::StatusCode::DEADLINE_EXCEEDED, "no sample came"}, options);
    }
    if (samples_.empty()) throw_unless_ok(*end_, options);
  }

  std::vector<Sample> take() {
    const std::lock_guard lock(mutex_);
    if (end_) {
      const std::string cause = end_->ok() ? "it stopped" : end_->error_message();
      throw std::runtime_error(fmt::format(
          "the agent at {} went away ({}); run top again once it is back", address_, cause));
    }
    return std::exchange(samples_, {});
  }

 private:
  void read() {
    const auto stream = stub_->WatchSamples(&context_, {});
    for (v1::Sample message; stream->Read(&message);) {
      Sample sample = sample_of(message);
      const std::lock_guard lock(mutex_);
      if (samples_.size() == kMostWaiting) samples_.erase(samples_.begin());
      samples_.push_back(std::move(sample));
      changed_.notify_one();
    }
    const grpc::Status status = stream->Finish();
    const std::lock_guard lock(mutex_);
    end_ = status;
    changed_.notify_one();
  }

  std::string address_;
  std::unique_ptr<v1::Agent::Stub> stub_;
  grpc::ClientContext context_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Sample> samples_;
  std::optional<grpc::Status> end_;
  std::thread reader_;  // last, since it uses the rest
};

Feed::Feed(const ConnectOptions& options) : stream_(std::make_unique<Stream>(options)) {
  stream_->wait_for_first(options);
}

Feed::~Feed() = default;

std::vector<Sample> Feed::take() { return stream_->take(); }

}  // namespace spillway::top
