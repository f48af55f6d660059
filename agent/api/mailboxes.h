#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <iterator>
#include <mutex>
#include <stop_token>
#include <utility>

#include "agent/loop/control.h"

namespace spillway {

// Stands between the loop and the thread that writes one stream. Neither holds the lock while it
// converts or writes, so a stuck client cannot reach the loop.
template <typename Content>
class Mailbox {
 public:
  struct Mail {
    Content content{};
    std::uint64_t missed = 0;
  };

  // Empties the box as soon as it has mail, `stop` is requested, or `patience` runs out.
  Mail take(const std::stop_token& stop, std::chrono::milliseconds patience) {
    std::unique_lock lock(mutex_);
    arrived_.wait_for(lock, stop, patience, [this] { return has_mail_; });
    has_mail_ = false;
    return std::exchange(mail_, {});
  }

 protected:
  template <typename Change>
  void post(const Change& change) {
    {
      const std::scoped_lock lock(mutex_);
      change(mail_);
      if (std::exchange(has_mail_, true)) return;
    }
    arrived_.notify_one();
  }

  std::mutex mutex_;
  Mail mail_;

 private:
  std::condition_variable_any arrived_;
  bool has_mail_ = false;
};

// Keeps the oldest events.
class EventMailbox : public EventSink, public Mailbox<std::vector<KeptEvent>> {
 public:
  static constexpr std::size_t kCapacity = 1024;

  std::size_t room() override {
    const std::scoped_lock lock(mutex_);
    return kCapacity - mail_.content.size();
  }

  void deliver(std::vector<KeptEvent> events, std::uint64_t missed) override {
    post([&](Mail& mail) {
      const std::size_t taken = std::min(events.size(), kCapacity - mail.content.size());
      std::copy_n(std::make_move_iterator(events.begin()), taken, std::back_inserter(mail.content));
      mail.missed += missed + events.size() - taken;
    });
  }
};

// Keeps the newest snapshot, whose totals include those of the ones before.
class SnapshotMailbox : public SnapshotSink, public Mailbox<std::shared_ptr<const Snapshot>> {
 public:
  void deliver(std::shared_ptr<const Snapshot> snapshot) override {
    post([&](Mail& mail) {
      if (mail.content) ++mail.missed;
      mail.content.swap(snapshot);
    });
  }
};

}  // namespace spillway
