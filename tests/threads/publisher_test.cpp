#include "agent/loop/publisher.h"

#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <sys/socket.h>

#include <array>
#include <thread>

#include "agent/api/mailboxes.h"
#include "agent/system/descriptor.h"
#include "tests/threads/numbered.h"

namespace spillway {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

std::string get(std::uint16_t port, const std::string& path) {
  const Descriptor client(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
  EXPECT_EQ(::connect(client.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
            0);
  const std::string request = "GET " + path + " HTTP/1.0\r\n\r\n";
  ::send(client.get(), request.data(), request.size(), MSG_NOSIGNAL);
  std::string text;
  std::array<char, 4096> buffer{};
  for (ssize_t count = 0; (count = ::read(client.get(), buffer.data(), buffer.size())) > 0;) {
    text.append(buffer.data(), static_cast<std::size_t>(count));
  }
  return text;
}

// Plays the loop, until it is destroyed.
std::jthread keep_publishing(Publisher& publisher) {
  publisher.publish(numbered_snapshot(1));
  return std::jthread([&publisher](const std::stop_token& stop) {
    for (unsigned number = 2; !stop.stop_requested(); ++number) {
      publisher.beat(Publisher::Clock::now());
      publisher.publish(numbered_snapshot(number), std::make_shared<std::string>("more 1\n"));
      std::this_thread::sleep_for(100us);
    }
  });
}

// Scrapes until it has seen ten different snapshots.
void scrape(std::uint16_t port) {
  constexpr std::string_view kNumber = "\nspillway_host_cpus ";
  for (unsigned long seen = 0, last = 0; seen < 10;) {
    EXPECT_THAT(get(port, "/healthz"), testing::EndsWith("ok\n"));
    const std::string text = get(port, "/metrics");
    ASSERT_THAT(text, HasSubstr(kNumber));
    const unsigned long number = std::stoul(text.substr(text.find(kNumber) + kNumber.size()));
    EXPECT_THAT(text, HasSubstr("\"job-" + std::to_string(number) + '"'));
    ASSERT_GE(number, last);
    if (std::exchange(last, number) != number) ++seen;
  }
}

TEST(Publisher, ScrapersSeeWholeSnapshotsInOrder) {
  // A warm-up this short has both threads apply it.
  Publisher publisher({.warmup = 4ms});
  const std::jthread loop = keep_publishing(publisher);
  const HttpServer server({"127.0.0.1", 0}, publisher.routes());
  const std::jthread other(scrape, server.port());
  scrape(server.port());
}

TEST(Publisher, WatchersComeAndGoWhileItPublishes) {
  Publisher publisher({});
  const std::jthread loop = keep_publishing(publisher);
  const auto watch = [&] {
    for (int visit = 0; visit < 50; ++visit) {
      const auto mailbox = std::make_shared<SnapshotMailbox>();
      publisher.watch(mailbox);
      const auto first = mailbox->take({}, 1min).content;
      const auto second = mailbox->take({}, 1min).content;
      ASSERT_TRUE(first && second);
      EXPECT_LE(first->agent.host_cpus, second->agent.host_cpus);
      EXPECT_EQ(second->programs.at(0).totals.calls.kept, second->agent.host_cpus);
    }
  };
  const std::jthread other(watch);
  watch();
}

}  // namespace
}  // namespace spillway
