// Storms of the calls that create and destroy descriptors and processes.

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>

#include "bench/workload/commands.h"

namespace spillway::workload {

void reap(pid_t child) {
  int status = 0;
  checked(waitpid(child, &status, 0), "waitpid");
  expect(status, 0, "a child process");
}

void open_storm(const Options& options, Meter& meter) {
  const MeasuredPhase phase(options.name);
  const std::string path = options.path.empty() ? "/dev/zero" : options.path;
  for (Rounds rounds(options); rounds.next();) {
    const Descriptor file = meter.open(path, O_RDONLY);
    meter.read(file, options.size);
    meter.close(file);
  }
}

void connect_storm(const Options& options, Meter& meter) {
  // One thread plays both ends, so a request must fit in the socket's buffer and one segment.
  const std::size_t size = std::min<std::size_t>(options.size, 4096);
  const MeasuredPhase phase(options.name);
  const Descriptor listener = meter.socket(SOCK_STREAM);
  const sockaddr_in address = meter.bind(listener);
  checked(listen(listener.fd, 1), "listen");
  for (Rounds rounds(options); rounds.next();) {
    const Descriptor client = meter.socket(SOCK_STREAM);
    // Closing with a reset leaves no TIME_WAIT, which would use up the machine's ports.
    const linger reset{.l_onoff = 1, .l_linger = 0};
    checked(setsockopt(client.fd, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset)), "setsockopt");
    meter.connect(client, address);
    const Descriptor server = meter.accept(listener);
    meter.write(client, size);
    meter.read(server, size);
    meter.close(client);
    meter.close(server);
  }
}

void exec_storm(const Options& options, Meter& meter) {
  // The child writes under the measured name and then becomes `true`, whose loader's reads are
  // that program's. vfork shares memory, so the write reaches this meter.
  const std::array<const char*, 2> arguments{"true", nullptr};
  const std::array<const char*, 1> environment{nullptr};
  const MeasuredPhase phase(options.name);
  const Descriptor null = meter.open("/dev/null", O_WRONLY);
  for (Rounds rounds(options); rounds.next();) {
    meter.tally().calls += 2;  // vfork and execve
    const pid_t child = vfork();
    if (child == 0) {
      meter.write(null, options.size);
      syscall(SYS_execve, "/bin/true", arguments.data(), environment.data());
      _exit(1);
    }
    checked(child, "vfork");
    reap(child);
  }
}

}  // namespace spillway::workload
