// Every read and write syscall, over every kind of descriptor. Each has a size of its own, so
// the difference from a wrong total points at the call that was miscounted.

#include <fcntl.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include <array>
#include <csignal>

#include "bench/workload/commands.h"

namespace spillway::workload {
namespace {

using enum Direction;

struct Pair {
  Descriptor in;   // written to
  Descriptor out;  // read from
};

class Family {
 public:
  Family(const Options& options, Meter& meter)
      : meter_(meter),
        file_(meter.open(options.directory + "/family", O_RDWR | O_CREAT | O_TRUNC)),
        copy_(meter.open(options.directory + "/family-copy", O_WRONLY | O_CREAT | O_TRUNC)),
        directory_(meter.open(options.directory, O_RDONLY | O_DIRECTORY)),
        full_(meter.open("/dev/full", O_WRONLY)),
        event_{meter.call("eventfd", SYS_eventfd2, 0, 0), Kind::kOther},
        unconnected_(meter.socket(SOCK_STREAM)),
        pipe_(pipe()),
        broken_pipe_(pipe()),
        tcp_(tcp()),
        udp_(udp()),
        unix_stream_(unix_pair(SOCK_STREAM)),
        unix_datagram_(unix_pair(SOCK_DGRAM)) {
    meter.close(broken_pipe_.out);
  }

  void round() {
    use_file();
    for (const Pair& pair : {pipe_, tcp_, udp_, unix_stream_, unix_datagram_}) use_stream(pair);
    for (const Pair& pair : {tcp_, udp_, unix_stream_, unix_datagram_}) use_socket(pair);
    use_transfers();
    use_event();
    fail();
  }

 private:
  Pair pipe() {
    std::array<int, 2> fds{};
    meter_.call("pipe", SYS_pipe2, fds.data(), O_NONBLOCK);
    return {{fds[1], Kind::kIpc}, {fds[0], Kind::kIpc}};
  }

  Pair unix_pair(int type) {
    std::array<int, 2> fds{};
    meter_.call("socketpair", SYS_socketpair, AF_UNIX, type, 0, fds.data());
    return {{fds[0], Kind::kIpc}, {fds[1], Kind::kIpc}};
  }

  Pair tcp() {
    const Descriptor listener = meter_.socket(SOCK_STREAM);
    const sockaddr_in address = meter_.bind(listener);
    checked(listen(listener.fd, 1), "listen");
    const Descriptor client = meter_.socket(SOCK_STREAM);
    // Nagle's algorithm would hold a batch's second message until a delayed acknowledgement.
    const int on = 1;
    checked(setsockopt(client.fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)), "setsockopt");
    meter_.connect(client, address);
    return {client, meter_.accept(listener)};
  }

  Pair udp() {
    const Pair pair{meter_.socket(SOCK_DGRAM), meter_.socket(SOCK_DGRAM)};
    meter_.connect(pair.in, meter_.bind(pair.out));
    return pair;
  }

  // Two pieces that add up to `size`; valid until the next use.
  iovec* pieces(std::size_t size) {
    pieces_ = {{{data_.data(), 1}, {data_.data() + 1, size - 1}}};
    return pieces_.data();
  }

  void use_file() {
    for (const Direction direction : {kWrite, kRead}) {
      const bool read = direction == kRead;
      const auto io = [&](long size, long number, auto... args) {
        expect(meter_.io(direction, number, file_, args...), size, "a call on a file");
      };
      checked(lseek(file_.fd, 0, SEEK_SET), "lseek");
      io(101, read ? SYS_read : SYS_write, data_.data(), 101L);
      io(103, read ? SYS_readv : SYS_writev, pieces(103), 2L);
      io(107, read ? SYS_pread64 : SYS_pwrite64, data_.data(), 107L, 0L);
      io(109, read ? SYS_preadv : SYS_pwritev, pieces(109), 2L, 0L, 0L);
      io(113, read ? SYS_preadv2 : SYS_pwritev2, pieces(113), 2L, 0L, 0L, 0L);
    }
    expect(meter_.io(kRead, SYS_read, file_, data_.data(), 1L), 0, "read at the end of a file");
    meter_.fsync(file_);
  }

  void use_stream(const Pair& pair) {
    meter_.write(pair.in, 211);
    meter_.read(pair.out, 211);
    expect(meter_.io(kWrite, SYS_writev, pair.in, pieces(223), 2L), 223, "writev");
    expect(meter_.io(kRead, SYS_readv, pair.out, pieces(223), 2L), 223, "readv");
  }

  // On x86-64, send and recv are sendto and recvfrom without an address.
  void use_socket(const Pair& pair) {
    sockaddr_storage peer{};
    socklen_t peer_size = sizeof(peer);
    expect(meter_.io(kWrite, SYS_sendto, pair.in, data_.data(), 307L, 0, nullptr, 0), 307,
           "sendto");
    expect(meter_.io(kRead, SYS_recvfrom, pair.out, data_.data(), 307L, 0, &peer, &peer_size), 307,
           "recvfrom");

    msghdr message{};
    message.msg_iov = pieces(311);
    message.msg_iovlen = 2;
    expect(meter_.io(kWrite, SYS_sendmsg, pair.in, &message, 0), 311, "sendmsg");
    expect(meter_.io(kRead, SYS_recvmsg, pair.out, &message, 0), 311, "recvmsg");

    message.msg_iov = pieces(313);
    std::array<mmsghdr, 3> batch{{{message, 0}, {message, 0}, {message, 0}}};
    expect(meter_.messages(kWrite, pair.in, batch.data(), batch.size()), 939, "sendmmsg");
    expect(meter_.messages(kRead, pair.out, batch.data(), batch.size()), 939, "recvmmsg");

    expect(
        meter_.io(kRead, SYS_recvfrom, pair.out, data_.data(), 1L, MSG_DONTWAIT, nullptr, nullptr),
        -EAGAIN, "recv on an empty socket");
  }

  void use_transfers() {
    off_t from = 0;
    expect(meter_.transfer(file_, tcp_.in, SYS_sendfile, tcp_.in.fd, file_.fd, &from, 151L), 151,
           "sendfile");
    expect(meter_.transfer(tcp_.out, pipe_.in, SYS_splice, tcp_.out.fd, nullptr, pipe_.in.fd,
                           nullptr, 151L, 0),
           151, "splice to a pipe");
    off_t to = 0;
    expect(meter_.transfer(pipe_.out, copy_, SYS_splice, pipe_.out.fd, nullptr, copy_.fd, &to, 151L,
                           0),
           151, "splice to a file");
    from = 0;
    expect(
        meter_.transfer(file_, copy_, SYS_copy_file_range, file_.fd, &from, copy_.fd, &to, 157L, 0),
        157, "copy_file_range");
  }

  void use_event() {
    std::uint64_t value = 1;
    expect(meter_.io(kWrite, SYS_write, event_, &value, sizeof(value)), 8, "write to an eventfd");
    expect(meter_.io(kRead, SYS_read, event_, &value, sizeof(value)), 8, "read of an eventfd");
  }

  void fail() {
    const auto fails = [&](Direction direction, const Descriptor& on, int error) {
      const long number = direction == kRead ? SYS_read : SYS_write;
      expect(meter_.io(direction, number, on, data_.data(), 1L), -error, "a call meant to fail");
    };
    fails(kRead, pipe_.out, EAGAIN);
    fails(kRead, directory_, EISDIR);
    fails(kWrite, full_, ENOSPC);
    fails(kRead, unconnected_, ENOTCONN);
    fails(kWrite, broken_pipe_.in, EPIPE);
  }

  Meter& meter_;
  Descriptor file_, copy_, directory_, full_, event_, unconnected_;
  Pair pipe_, broken_pipe_, tcp_, udp_, unix_stream_, unix_datagram_;
  std::array<char, 512> data_{};
  std::array<iovec, 2> pieces_{};
};

}  // namespace

void family(const Options& options, Meter& meter) {
  std::signal(SIGPIPE, SIG_IGN);
  const MeasuredPhase phase(options.name);
  Family calls(options, meter);
  for (Rounds rounds(options); rounds.next();) calls.round();
}

}  // namespace spillway::workload
