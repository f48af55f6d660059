#include "agent/containers/resolver.h"

#include <pthread.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <utility>

#include "agent/containers/engines.h"
#include "agent/containers/lookup_queue.h"
#include "agent/containers/sockets.h"

namespace spillway {
namespace {

constexpr std::chrono::milliseconds kPatienceAtExit{200};

// An abandoned thread may wake inside libsinsp at any time, so the library's globals must never be
// destroyed. Exit handlers run last to first: this one ends the process before their destructors.
void skip_static_destructors() {
  on_exit(
      [](int status, void* /*argument*/) {
        std::fflush(nullptr);
        _exit(status);
      },
      nullptr);
}

}  // namespace

class ContainerResolver::Worker {
 public:
  explicit Worker(RuntimeSockets sockets) : engines_(std::move(sockets)) {}

  void run() {
    std::unique_lock lock(mutex_);
    while (!stopping_) {
      if (std::optional<Lookup> lookup = queue_.take_due(Clock::now())) {
        lock.unlock();
        std::optional<ContainerInfo> answer = engines_.look_up(lookup->sighting);
        lock.lock();
        if (answer) {
          answers_.push_back(std::move(*answer));
        } else {
          queue_.retry(std::move(*lookup), Clock::now());
        }
      } else if (const auto due = queue_.next_due()) {
        changed_.wait_until(lock, *due);
      } else {
        changed_.wait(lock);
      }
    }
    stopped_ = true;
    changed_.notify_all();
  }

  void request(ContainerSighting sighting) {
    const std::lock_guard lock(mutex_);
    queue_.add(std::move(sighting), Clock::now());
    changed_.notify_all();
  }

  std::vector<ContainerInfo> take_answers() {
    const std::lock_guard lock(mutex_);
    return std::exchange(answers_, {});
  }

  // False if the thread is still waiting for a runtime.
  bool stop() {
    std::unique_lock lock(mutex_);
    stopping_ = true;
    changed_.notify_all();
    return changed_.wait_for(lock, kPatienceAtExit, [this] { return stopped_; });
  }

 private:
  using Clock = LookupQueue::Clock;

  ContainerEngines engines_;
  std::mutex mutex_;  // guards what follows, and is never held during a lookup
  std::condition_variable changed_;
  LookupQueue queue_;
  std::vector<ContainerInfo> answers_;
  bool stopping_ = false;
  bool stopped_ = false;
};

ContainerResolver::ContainerResolver(const ContainerSettings& settings, bool whole_host,
                                     const std::string& host_root) {
  RuntimeSockets sockets = choose_sockets(settings, whole_host, host_root);
  if (sockets.in_use.empty()) return;
  worker_ = std::make_shared<Worker>(std::move(sockets));
  thread_ = std::thread([worker = worker_] { worker->run(); });
  pthread_setname_np(thread_.native_handle(), "containers");
}

ContainerResolver::~ContainerResolver() {
  if (!worker_) return;
  if (worker_->stop()) {
    thread_.join();
  } else {
    thread_.detach();
    skip_static_destructors();
  }
}

void ContainerResolver::request(ContainerSighting sighting) {
  if (worker_) worker_->request(std::move(sighting));
}

std::vector<ContainerInfo> ContainerResolver::take_answers() {
  return worker_ ? worker_->take_answers() : std::vector<ContainerInfo>{};
}

}  // namespace spillway
