#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <utility>
#include <vector>

namespace spillway {

// Lets other threads have work done on the loop's thread, which owns all of the agent's state.
class Mailbox {
 public:
  // Waits for `work` to be run, and returns its result or throws its exception.
  template <typename Work>
  auto call(Work work) {
    const auto task = std::make_shared<std::packaged_task<decltype(work())()>>(std::move(work));
    auto result = task->get_future();
    {
      const std::scoped_lock lock(mutex_);
      if (closed_) throw std::runtime_error("the agent is stopping");
      // A caller that gives up takes its work with it.
      letters_.emplace_back([waiting = std::weak_ptr(task)] {
        if (const auto still = waiting.lock()) (*still)();
      });
    }
    if (result.wait_for(kPatience) != std::future_status::ready) {
      throw std::runtime_error("the agent's loop has stalled");
    }
    return result.get();
  }

  // For the loop. After the `last` time, calls fail at once.
  void run_pending(bool last = false) {
    std::vector<std::function<void()>> letters;
    {
      const std::scoped_lock lock(mutex_);
      letters.swap(letters_);
      closed_ = last;
    }
    for (const auto& letter : letters) letter();
  }

 private:
  static constexpr std::chrono::seconds kPatience{10};

  std::mutex mutex_;
  std::vector<std::function<void()>> letters_;
  bool closed_ = false;
};

}  // namespace spillway
