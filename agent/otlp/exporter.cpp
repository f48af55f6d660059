#include "agent/otlp/exporter.h"

#include <pthread.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <mutex>
#include <random>
#include <thread>
#include <utility>

#include "agent/export/metrics.h"
#include "agent/otlp/encoder.h"
#include "agent/otlp/sender.h"

namespace spillway {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;
using Verdict = OtlpReply::Verdict;

constexpr std::size_t kMaxQueuedRequests = 64;
constexpr std::size_t kMaxQueuedBytes = 8 << 20;
constexpr milliseconds kFirstBackoff{250};
constexpr milliseconds kLongestBackoff{5000};
constexpr milliseconds kLastPushTime{2000};

// Threads inherit their creator's mask, and the agent's signals must reach its main thread.
class BlockedSignals {
 public:
  BlockedSignals() {
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &previous_);
  }
  ~BlockedSignals() { ::pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

 private:
  sigset_t previous_{};
};

}  // namespace

// Only the counters are shared with other threads.
class OtlpExporter::Worker {
 public:
  Worker(const OtlpSettings& settings, std::function<std::shared_ptr<const Snapshot>()> latest)
      : interval_(settings.interval),
        timeout_(settings.timeout),
        latest_(std::move(latest)),
        encoder_(std::chrono::system_clock::now()),
        sender_(settings),
        thread_([this](const std::stop_token& stop) { run(stop); }) {}

  OtlpCounts counts() const { return {.sent = sent_, .failed = failed_, .dropped = dropped_}; }

 private:
  void run(const std::stop_token& stop) {
    ::pthread_setname_np(::pthread_self(), "otlp");
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any stopped;
    Clock::time_point next_push = Clock::now() + interval_;
    while (true) {
      const auto wake = queue_.empty() ? next_push : std::min(next_push, next_attempt());
      stopped.wait_until(lock, stop, wake, [] { return false; });
      if (stop.stop_requested()) break;
      if (Clock::now() >= next_push) {
        enqueue_latest();
        next_push = Clock::now() + interval_;
      }
      if (!queue_.empty() && Clock::now() >= next_attempt()) send_oldest(timeout_, stop);
    }
    push_last();
  }

  // The totals are cumulative, so the little time there is goes to the newest ones.
  void push_last() {
    const Clock::time_point deadline = Clock::now() + kLastPushTime;
    while (!queue_.empty()) drop_oldest();
    enqueue_latest();
    backoff_ = kFirstBackoff;
    backoff_until_ = {};
    while (!queue_.empty() && std::max(next_attempt(), Clock::now()) < deadline) {
      std::this_thread::sleep_until(next_attempt());
      const auto left = std::chrono::duration_cast<milliseconds>(deadline - Clock::now());
      send_oldest(std::min(timeout_, left), {});
    }
    if (!queue_.empty()) spdlog::warn("OTLP: the final totals did not reach {}", sender_.address());
  }

  void enqueue_latest() {
    const std::shared_ptr<const Snapshot> snapshot = latest_();
    if (!snapshot) return;
    std::vector<std::string> requests = encoder_.encode(collect_metrics(*snapshot), snapshot->agent,
                                                        std::chrono::system_clock::now());
    for (std::string& request : requests) {
      queued_bytes_ += request.size();
      queue_.push_back(std::move(request));
    }
    // The newest push stays whole, or the same metrics would be cut from it every time.
    while (queue_.size() > requests.size() &&
           (queue_.size() > kMaxQueuedRequests || queued_bytes_ > kMaxQueuedBytes)) {
      drop_oldest();
    }
  }

  void send_oldest(milliseconds timeout, const std::stop_token& stop) {
    const OtlpReply reply = sender_.send(queue_.front(), timeout, stop);
    if (reply.verdict == Verdict::kRetry && stop.stop_requested()) return;  // we cancelled it
    log_change(reply);
    switch (reply.verdict) {
      case Verdict::kAccepted:
      case Verdict::kPartlyAccepted:
        ++sent_;
        pop_oldest();
        break;
      case Verdict::kRefused:
        ++failed_;
        drop_oldest();
        break;
      case Verdict::kRetry:
        ++failed_;
        back_off(reply.retry_delay);
        return;
    }
    backoff_ = kFirstBackoff;
  }

  // The jitter keeps a fleet from returning to a restarted receiver all at once.
  void back_off(milliseconds asked) {
    std::uniform_int_distribution<milliseconds::rep> wait(backoff_.count() / 2, backoff_.count());
    backoff_until_ = Clock::now() + milliseconds(wait(random_));
    throttled_until_ = Clock::now() + asked;
    backoff_ = std::min(2 * backoff_, kLongestBackoff);
  }

  Clock::time_point next_attempt() const { return std::max(backoff_until_, throttled_until_); }

  void pop_oldest() {
    queued_bytes_ -= queue_.front().size();
    queue_.pop_front();
  }

  void drop_oldest() {
    ++dropped_;
    pop_oldest();
  }

  void log_change(const OtlpReply& reply) {
    const std::pair state(reply.verdict, reply.verdict == Verdict::kRefused ? reply.code : 0);
    if (std::exchange(state_, state) == state) return;
    const std::string& address = sender_.address();
    switch (reply.verdict) {
      case Verdict::kAccepted:
        spdlog::info("OTLP: {} accepts the metrics", address);
        break;
      case Verdict::kPartlyAccepted:
        spdlog::warn("OTLP: {} objects to some metrics ({}); see its log", address, reply.cause);
        break;
      case Verdict::kRetry:
        spdlog::warn("OTLP: cannot push to {} ({}); queueing and retrying", address, reply.cause);
        break;
      case Verdict::kRefused:
        spdlog::error("OTLP: {} refuses the metrics ({}); check otlp.endpoint and otlp.headers",
                      address, reply.cause);
        break;
    }
  }

  const milliseconds interval_;
  const milliseconds timeout_;
  const std::function<std::shared_ptr<const Snapshot>()> latest_;
  OtlpEncoder encoder_;
  OtlpSender sender_;

  std::deque<std::string> queue_;
  std::size_t queued_bytes_ = 0;

  milliseconds backoff_ = kFirstBackoff;
  Clock::time_point backoff_until_;
  Clock::time_point throttled_until_;
  std::minstd_rand random_{std::random_device{}()};
  std::optional<std::pair<Verdict, int>> state_;  // as last logged

  std::atomic<std::uint64_t> sent_ = 0;
  std::atomic<std::uint64_t> failed_ = 0;
  std::atomic<std::uint64_t> dropped_ = 0;

  std::jthread thread_;  // last, so that it ends before the rest is destroyed
};

OtlpExporter::OtlpExporter(const OtlpSettings& settings,
                           std::function<std::shared_ptr<const Snapshot>()> latest) {
  const BlockedSignals blocked;
  worker_ = std::make_unique<Worker>(settings, std::move(latest));
}

OtlpExporter::~OtlpExporter() = default;

OtlpCounts OtlpExporter::counts() const { return worker_->counts(); }

}  // namespace spillway
