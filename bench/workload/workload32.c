// A 32-bit process with known totals. Its syscall numbers mean other calls on x86-64, and it
// reaches sockets both through socketcall and directly. It exits with 1 if any call misbehaves.
//
// Each of its 100 rounds moves, in each direction:
//   file  331 bytes in 3 operations     net  953 bytes in 3     ipc  434 bytes in 2

enum {
  kExit = 1,
  kRead = 3,
  kWrite = 4,
  kOpen = 5,
  kPipe = 42,
  kSocketcall = 102,
  kReadv = 145,
  kWritev = 146,
  kPread = 180,
  kPwrite = 181,
  kSendmsg = 370,
  kRecvmsg = 372,
};

// The first argument of socketcall.
enum {
  kCallSocket = 1,
  kCallBind = 2,
  kCallConnect = 3,
  kCallGetsockname = 6,
  kCallSocketpair = 8,
  kCallSend = 9,
  kCallRecv = 10,
  kCallSendto = 11,
  kCallRecvfrom = 12,
  kCallSendmsg = 16,
  kCallRecvmsg = 17,
};

enum { kRounds = 100, kReadWrite = 2, kUnix = 1, kInet = 2, kStream = 1, kDatagram = 2 };

struct Address {
  unsigned short family, port;
  unsigned char host[4], padding[8];
};

struct Piece {
  char* base;
  long size;
};

struct Message {
  long name, name_size;
  struct Piece* pieces;
  long piece_count, control, control_size, flags;
};

static char data[512];

// Further arguments are zero, which is all that the calls here need of them.
static long call(long number, long first, long second, long third) {
  long result = 0;
  __asm__ volatile("int $0x80"
                   : "=a"(result)
                   : "a"(number), "b"(first), "c"(second), "d"(third), "S"(0), "D"(0)
                   : "memory");
  return result;
}

static long socketcall(long which, long first, long second, long third, long fourth) {
  const long arguments[6] = {first, second, third, fourth, 0, 0};
  return call(kSocketcall, which, (long)arguments, 0);
}

static void expect(long result, long expected) {
  if (result != expected) call(kExit, 1, 0, 0);
}

static void use_file(long fd) {
  static struct Piece pieces[2] = {{data, 100}, {data, 27}};
  expect(call(kWrite, fd, (long)data, 101), 101);
  expect(call(kRead, fd, (long)data, 101), 101);
  expect(call(kPwrite, fd, (long)data, 103), 103);
  expect(call(kPread, fd, (long)data, 103), 103);
  expect(call(kWritev, fd, (long)pieces, 2), 127);
  expect(call(kReadv, fd, (long)pieces, 2), 127);
}

// The socket is connected to itself.
static void use_udp(long fd) {
  static struct Piece piece = {data, 323};
  static struct Message message = {.pieces = &piece, .piece_count = 1};
  expect(socketcall(kCallSendto, fd, (long)data, 307, 0), 307);
  expect(socketcall(kCallRecvfrom, fd, (long)data, 307, 0), 307);
  expect(socketcall(kCallSendmsg, fd, (long)&message, 0, 0), 323);
  expect(socketcall(kCallRecvmsg, fd, (long)&message, 0, 0), 323);
  expect(call(kSendmsg, fd, (long)&message, 0), 323);
  expect(call(kRecvmsg, fd, (long)&message, 0), 323);
}

static void use_ipc(const int* pipe, const int* pair) {
  expect(call(kWrite, pipe[1], (long)data, 211), 211);
  expect(call(kRead, pipe[0], (long)data, 211), 211);
  expect(socketcall(kCallSend, pair[0], (long)data, 223, 0), 223);
  expect(socketcall(kCallRecv, pair[1], (long)data, 223, 0), 223);
}

__attribute__((force_align_arg_pointer)) void _start(void) {
  static struct Address address = {.family = kInet, .host = {127, 0, 0, 1}};
  long address_size = sizeof(address);
  int pipe[2];
  int pair[2];

  const long zero = call(kOpen, (long)"/dev/zero", kReadWrite, 0);
  const long udp = socketcall(kCallSocket, kInet, kDatagram, 0, 0);
  expect(socketcall(kCallBind, udp, (long)&address, address_size, 0), 0);
  expect(socketcall(kCallGetsockname, udp, (long)&address, (long)&address_size, 0), 0);
  expect(socketcall(kCallConnect, udp, (long)&address, address_size, 0), 0);
  expect(call(kPipe, (long)pipe, 0, 0), 0);
  expect(socketcall(kCallSocketpair, kUnix, kStream, 0, (long)pair), 0);

  for (int round = 0; round < kRounds; ++round) {
    use_file(zero);
    use_udp(udp);
    use_ipc(pipe, pair);
  }
  call(kExit, 0, 0, 0);
}
