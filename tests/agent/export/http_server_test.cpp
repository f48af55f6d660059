#include "agent/export/http_server.h"

#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <sys/socket.h>

#include <array>
#include <mutex>
#include <vector>

#include "agent/system/descriptor.h"

namespace spillway {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

constexpr std::size_t kLargeBytes = std::size_t{4} << 20U;

class Http : public testing::Test {
 protected:
  Descriptor open_with(const std::string& request) const {
    Descriptor client(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    // Shorter than the server's own timeout, which would otherwise hide a lock-out.
    const timeval patience{8, 0};
    ::setsockopt(client.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    const sockaddr_in address{AF_INET, htons(port()), {htonl(INADDR_LOOPBACK)}, {}};
    EXPECT_EQ(::connect(client.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
              0);
    ::send(client.get(), request.data(), request.size(), MSG_NOSIGNAL);
    return client;
  }

  // Sends a request and waits for the answer to begin, but takes none of it.
  Descriptor stall(const std::string& line) const {
    Descriptor client = open_with(line + " HTTP/1.1\r\nHost: test\r\n\r\n");
    char first = 0;
    ::recv(client.get(), &first, 1, MSG_PEEK);
    return client;
  }

  static std::string read_all(const Descriptor& client) {
    std::string text;
    std::array<char, 65536> buffer{};
    for (ssize_t count = 0; (count = ::read(client.get(), buffer.data(), buffer.size())) > 0;) {
      text.append(buffer.data(), static_cast<std::size_t>(count));
    }
    return text;
  }

  std::string fetch(const std::string& line) const { return read_all(stall(line)); }
  std::uint16_t port() const { return server_.port(); }
  std::uint64_t dropped_clients() const { return server_.dropped_clients(); }

  std::size_t live_fresh_bodies() {
    const std::lock_guard lock(mutex_);
    std::erase_if(fresh_, [](const auto& body) { return body.expired(); });
    return fresh_.size();
  }

 private:
  HttpResponse fresh() {
    const auto body = std::make_shared<const std::string>(kLargeBytes, 'x');
    const std::lock_guard lock(mutex_);
    fresh_.push_back(body);
    return {200, "text/plain", body};
  }

  HttpServer::Routes routes() {
    const auto hello = std::make_shared<const std::string>("hello");
    const auto large = std::make_shared<const std::string>(kLargeBytes, 'x');
    return {{"/hello",
             [=] {
               return HttpResponse{200, "text/x-test", hello};
             }},
            {"/shared",
             [=] {
               return HttpResponse{200, "text/plain", large};
             }},
            {"/fresh", [this] { return fresh(); }},
            {"/empty",
             [] {
               return HttpResponse{503, "", nullptr};
             }},
            {"/throws", []() -> HttpResponse { throw std::runtime_error("broken"); }}};
  }

  std::mutex mutex_;
  std::vector<std::weak_ptr<const std::string>> fresh_;
  HttpServer server_{{"127.0.0.1", 0}, routes()};
};

TEST_F(Http, AnswersGetAndHead) {
  EXPECT_THAT(fetch("GET /hello?x=1"),
              AllOf(StartsWith("HTTP/1.1 200"), HasSubstr("Content-Type: text/x-test\r\n"),
                    EndsWith("\r\n\r\nhello")));
  EXPECT_THAT(fetch("HEAD /hello"),
              AllOf(HasSubstr("Content-Length: 5\r\n"), EndsWith("\r\n\r\n")));
  EXPECT_THAT(fetch("GET /empty"), AllOf(StartsWith("HTTP/1.1 503"), EndsWith("\r\n\r\n")));
}

TEST_F(Http, RefusesTheRest) {
  EXPECT_THAT(fetch("POST /hello"), AllOf(StartsWith("HTTP/1.1 405"), HasSubstr("Allow: GET")));
  EXPECT_THAT(fetch("GET /"), AllOf(StartsWith("HTTP/1.1 404"), HasSubstr("/hello\n")));
  EXPECT_THAT(fetch("GET /throws"), AllOf(StartsWith("HTTP/1.1 500"), EndsWith("broken\n")));
  EXPECT_THAT(fetch("GET /hello?" + std::string(40'000, 'a')), testing::Not(HasSubstr(" 200 ")));
  EXPECT_THAT(fetch("GET /hello"), EndsWith("hello"));
}

TEST_F(Http, ExplainsAPortInUse) {
  const auto listen_again = [&] { const HttpServer second({"127.0.0.1", port()}, {}); };
  EXPECT_THAT(listen_again, testing::ThrowsMessage<std::runtime_error>(
                                AllOf(HasSubstr("already in use"), HasSubstr("--listen"))));
}

TEST_F(Http, StuckClientsDoNotLockOthersOut) {
  std::vector<Descriptor> stuck;
  for (std::size_t i = 0; i < 2 * HttpServer::kMaxClients; ++i) {
    stuck.push_back(open_with(""));
    stuck.push_back(open_with("GET /hel"));
    stuck.push_back(open_with("GET /shared HTTP/1.0\r\n\r\n"));
  }
  EXPECT_GT(fetch("GET /shared").size(), kLargeBytes);
}

TEST_F(Http, SlowClientsOfOneSharedBodyAreAllServed) {
  std::array<Descriptor, 2 * HttpServer::kMaxPinnedBytes / kLargeBytes> slow;
  for (Descriptor& client : slow) client = stall("GET /shared");
  for (const Descriptor& client : slow) EXPECT_GT(read_all(client).size(), kLargeBytes);
  EXPECT_EQ(dropped_clients(), 0);
}

TEST_F(Http, StuckClientsPinBoundedMemory) {
  std::array<Descriptor, 16> stuck;
  for (Descriptor& client : stuck) client = stall("GET /fresh");
  // Each request gives the server a turn in which to close the clients that it dropped.
  for (int turn = 0; turn < 3; ++turn) fetch("GET /hello");
  EXPECT_LE(live_fresh_bodies() * kLargeBytes, HttpServer::kMaxPinnedBytes);
  EXPECT_GE(dropped_clients(), stuck.size() - HttpServer::kMaxPinnedBytes / kLargeBytes);
  EXPECT_GT(read_all(stuck.back()).size(), kLargeBytes);
}

}  // namespace
}  // namespace spillway
