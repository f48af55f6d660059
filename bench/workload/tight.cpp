// The cheapest loop that still makes real calls, for measuring what tracing adds to each.

#include <fcntl.h>
#include <fmt/core.h>

#include <array>

#include "bench/workload/commands.h"

namespace spillway::workload {

void tight(const Options& options, Meter& meter) {
  constexpr long kBytes = 64;
  // The clock is read once a batch, because reading it costs a good part of what a call does.
  constexpr std::uint64_t kBatchCalls = 1000;
  std::array<char, kBytes> data{};

  const MeasuredPhase phase(options.name);
  const Descriptor file =
      meter.open(fmt::format("{}/{}.data", options.directory, options.name), O_RDWR | O_CREAT);
  meter.pwrite(file, kBytes);

  std::uint64_t calls = 0;
  const auto start = Clock::now();
  for (Rounds rounds(options); rounds.next(); calls += kBatchCalls) {
    for (std::uint64_t i = 0; i < kBatchCalls; ++i) {
      const long result = syscall(SYS_pread64, file.fd, data.data(), kBytes, 0L);
      if (result != kBytes) expect(checked(result, "pread"), kBytes, "pread");
    }
  }
  const IoTally reads{.bytes = calls * kBytes, .operations = calls, .time = Clock::now() - start};

  Tally& tally = meter.tally();
  tally.calls += calls;
  tally.io(Kind::kFile, Direction::kRead) += reads;
  if (file.file) tally.files[*file.file][static_cast<std::size_t>(Direction::kRead)] += reads;
}

}  // namespace spillway::workload
