// An input is a run of Falco's events and the gate's records. Each is framed as libscap and the
// gate guarantee, in a buffer of its exact size, and holds anything at all within that frame.

#include <fuzzer/FuzzedDataProvider.h>

#include <cmath>
#include <cstring>
#include <numeric>
#include <string>
#include <vector>

#include "filter/records.h"
#include "tests/filter/fakes.h"
#include "tests/fuzz/require.h"

namespace spillway {
namespace {

constexpr std::size_t kMostTextBytes = 40;

std::vector<char> take_event(FuzzedDataProvider& input) {
  const auto type = input.ConsumeIntegralInRange<std::uint16_t>(0, PPM_EVENT_MAX + 1);
  const auto tid = input.ConsumeIntegral<std::int8_t>();
  const auto ns = input.ConsumeIntegral<std::uint64_t>();
  const std::uint32_t parameters = input.ConsumeBool() ? input.ConsumeIntegralInRange(0U, 4U)
                                                       : input.ConsumeIntegral<std::uint32_t>();
  std::vector<char> bytes = input.ConsumeBytes<char>(input.ConsumeIntegralInRange(0, 64));
  const ppm_evt_hdr header{.ts = ns,
                           .tid = static_cast<std::uint64_t>(tid),
                           .len = static_cast<std::uint32_t>(sizeof(header) + bytes.size()),
                           .type = type,
                           .nparams = parameters};
  std::vector<char> event(header.len);
  std::memcpy(event.data(), &header, sizeof(header));
  std::ranges::copy(bytes, event.begin() + sizeof(header));
  return event;
}

void check_totals(const Totals& totals) {
  for (const IoTotals& io : totals.io.values) {
    for (const double amount : {io.bytes, io.operations, io.errors, io.seconds}) {
      require(std::isfinite(amount) && amount >= 0, "totals are finite and not negative");
    }
    require(io.errors <= io.operations, "errors are operations");
    require(std::reduce(io.durations.begin(), io.durations.end()) == io.operations,
            "each operation is in one bucket");
  }
  require(totals.open_errors <= totals.opens, "failed opens are opens");
}

void filter_events(FuzzedDataProvider& input) {
  // Making a filter's tables costs more than a run does, so each run copies an unused filter.
  static FakeThreads threads;
  static const LsFilter unused(threads, 1);
  threads = {};
  const auto drop_probability = input.ConsumeIntegralInRange(0, 4) / 4.0;
  threads.process->drop_probability = drop_probability;
  const std::uint32_t ratio = 1U << input.ConsumeIntegralInRange(0, 7);
  LsFilter filter = unused;
  filter.set_sampling_ratio(ratio, 0);

  std::uint64_t events = 0;
  for (; input.remaining_bytes() > 0; ++events) {
    const std::vector<char> bytes = take_event(input);
    const auto& event = *reinterpret_cast<const ppm_evt_hdr*>(bytes.data());
    require(time_of_call(event).value_or(+event.ts) == event.ts, "a call's time is its header's");
    const bool admitted = filter.admit(event);
    require(admitted || drop_probability > 0, "nothing is shed unless the plan says so");
    require(admitted || !filter.kept_exit(), "a shed event is not a kept exit");
    require(filter.weight() >= 1, "a kept call stands for itself at least");
  }
  const Totals& totals = threads.settle();
  require(totals.calls.offered() <= events * ratio, "no call is counted without an event");
  check_totals(totals);
}

template <typename Record>
Record take_record(FuzzedDataProvider& input) {
  Record record{};
  input.ConsumeData(&record, sizeof(record));
  return record;
}

template <typename Record>
std::vector<char> followed_by(const Record& record, const std::string& text) {
  std::vector<char> bytes(sizeof(record) + text.size());
  std::memcpy(bytes.data(), &record, sizeof(record));
  text.copy(bytes.data() + sizeof(record), text.size());
  return bytes;
}

void read_thread_record(FuzzedDataProvider& input) {
  auto record = take_record<gate_thread_record>(input);
  const std::string command_line = input.ConsumeRandomLengthString(kMostTextBytes);
  const std::string executable = input.ConsumeRandomLengthString(kMostTextBytes);
  const std::string directory = input.ConsumeRandomLengthString(kMostTextBytes);
  record.command_line_bytes = command_line.size();
  record.executable_bytes = executable.size();
  record.directory_bytes = directory.size();

  const std::vector<char> bytes = followed_by(record, command_line + executable + directory);
  const ThreadRecord view(*reinterpret_cast<const gate_record*>(bytes.data()));
  require(view.command_line() == command_line && view.executable() == executable &&
              view.directory() == directory,
          "a thread's texts read as they were written");
}

void read_call_record(FuzzedDataProvider& input) {
  auto record = take_record<gate_call_record>(input);
  record.keep = record.keep % GATE_KEEP_ALL + 1;
  std::array<std::string, 2> paths;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    paths[i] = input.ConsumeRandomLengthString(kMostTextBytes);
    record.descriptors[i].path_bytes = paths[i].size();
  }

  const std::vector<char> bytes = followed_by(record, paths[0] + paths[1]);
  const CallRecord view(*reinterpret_cast<const gate_record*>(bytes.data()));
  for (std::size_t i = 0; i < view.transfer_count(); ++i) {
    const Transfer transfer = view.transfer(i);
    require(transfer.path == paths.at(i), "a path reads as it was written");
    require(transfer.bytes >= 0 && transfer.weight >= 1, "an estimate can only add");
    require(!transfer.endpoint || transfer.endpoint->port != 0, "an endpoint has a port");
  }
}

}  // namespace
}  // namespace spillway

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  for (const auto read :
       {spillway::filter_events, spillway::read_thread_record, spillway::read_call_record}) {
    FuzzedDataProvider input(data, size);
    read(input);
  }
  return 0;
}
