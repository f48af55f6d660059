#include "bench/workload/meter.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>

#include <algorithm>
#include <stdexcept>
#include <system_error>

namespace spillway::workload {
namespace {

// Only the kernel touches it, and nobody minds its content, so all threads share it.
char* buffer() {
  static std::array<char, kMaxCallBytes> bytes;
  return bytes.data();
}

}  // namespace

IoTally& IoTally::operator+=(const IoTally& more) {
  bytes += more.bytes;
  operations += more.operations;
  errors += more.errors;
  time += more.time;
  return *this;
}

Tally& Tally::operator+=(const Tally& more) {
  calls += more.calls;
  syncs += more.syncs;
  for (std::size_t i = 0; i < io.values.size(); ++i) io.values[i] += more.io.values[i];
  for (std::size_t file = 0; file < kMaxFiles; ++file) {
    for (std::size_t i = 0; i < kDirections.size(); ++i) files[file][i] += more.files[file][i];
  }
  return *this;
}

long checked(long result, const char* what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

void expect(long result, long expected, const char* what) {
  if (result == expected) return;
  throw std::runtime_error(fmt::format("{} returned {}, not {}", what, result, expected));
}

void Meter::credit(const Descriptor& on, Direction direction, const Outcome& outcome) {
  if (outcome.result == -EAGAIN) return;
  const IoTally one{.bytes = static_cast<std::uint64_t>(std::max(outcome.result, 0L)),
                    .operations = 1,
                    .errors = outcome.result < 0 ? 1U : 0U,
                    .time = outcome.time};
  tally_.io(on.kind, direction) += one;
  if (on.file) tally_.files[*on.file][static_cast<std::size_t>(direction)] += one;
}

long Meter::messages(Direction direction, const Descriptor& on, mmsghdr* batch, unsigned size) {
  const long number = direction == Direction::kRead ? SYS_recvmmsg : SYS_sendmmsg;
  Outcome outcome = timed(number, on.fd, batch, size, 0, nullptr);
  if (const long moved = outcome.result; moved > 0) {
    outcome.result = 0;
    for (long i = 0; i < moved; ++i) outcome.result += batch[i].msg_len;
  }
  credit(on, direction, outcome);
  return outcome.result;
}

void Meter::read(const Descriptor& from, std::size_t size) {
  expect(io(Direction::kRead, SYS_read, from, buffer(), size), static_cast<long>(size), "read");
}

void Meter::write(const Descriptor& to, std::size_t size) {
  expect(io(Direction::kWrite, SYS_write, to, buffer(), size), static_cast<long>(size), "write");
}

void Meter::pread(const Descriptor& from, std::size_t size) {
  expect(io(Direction::kRead, SYS_pread64, from, buffer(), size, 0L), static_cast<long>(size),
         "pread");
}

void Meter::pwrite(const Descriptor& to, std::size_t size) {
  expect(io(Direction::kWrite, SYS_pwrite64, to, buffer(), size, 0L), static_cast<long>(size),
         "pwrite");
}

Descriptor Meter::open(const std::string& path, int flags) {
  const auto file = static_cast<std::size_t>(std::ranges::find(paths_, path) - paths_.begin());
  if (file == kMaxFiles) throw std::length_error("too many files; raise kMaxFiles");
  if (file == paths_.size()) paths_.push_back(path);
  return {call(path.c_str(), SYS_openat, AT_FDCWD, path.c_str(), flags, 0600), Kind::kFile, file};
}

Descriptor Meter::socket(int type) {
  return {call("socket", SYS_socket, AF_INET, type, 0), Kind::kNet};
}

Descriptor Meter::accept(const Descriptor& listener) {
  return {call("accept", SYS_accept4, listener.fd, nullptr, nullptr, 0), Kind::kNet};
}

sockaddr_in Meter::bind(const Descriptor& socket) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof(address);
  call("bind", SYS_bind, socket.fd, &address, size);
  checked(syscall(SYS_getsockname, socket.fd, &address, &size), "getsockname");
  return address;
}

void Meter::connect(const Descriptor& socket, const sockaddr_in& address) {
  call("connect", SYS_connect, socket.fd, &address, sizeof(address));
}

void Meter::fsync(const Descriptor& file) {
  call("fsync", SYS_fsync, file.fd);
  ++tally_.syncs;
}

}  // namespace spillway::workload
