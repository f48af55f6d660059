// The audit thread's work for one record, up to a sealed block on the disk.

#include <benchmark/benchmark.h>
#include <fcntl.h>

#include <filesystem>

#include "agent/audit/scribe.h"
#include "audit/key_file.h"
#include "tests/filter/protected_calls.h"

namespace spillway {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

constexpr int kRecords = 2'000'000;

ProtectedCallBuilder open_in_a_container() {
  ProtectedCallBuilder opened(
      "openat", {{AUDIT_CGROUP_V2, "/system.slice/docker-" + std::string(64, 'a') + ".scope"},
                 {AUDIT_EXECUTABLE, "/usr/bin/python3.11"},
                 {AUDIT_COMMAND_LINE, "python3\0/srv/shop/worker.py\0--queue\0orders\0"s},
                 {AUDIT_STRING, "cache/3f/3f9a1c77e2.json"},
                 {AUDIT_DIRECTORY, "/var/lib/shop"},
                 {AUDIT_DETAIL, "/var/lib/shop/cache/3f/3f9a1c77e2.json"}});
  opened.record().process = {1,    400'000, 400'001, 399'000,   1000, 1000,
                             1000, 1000,    0,       "python3", "sh"};
  opened.record().arguments[2] = O_WRONLY | O_CREAT | O_CLOEXEC;
  return opened;
}

// Gives `write` a new trail on the working directory's disk. It returns how many records it sealed.
void with_trail(benchmark::State& state, const auto& write) {
  const fs::path directory = "trail-benchmark";
  fs::remove_all(directory);
  fs::create_directory(directory);
  audit::generate_key(directory / "key");
  audit::TrailWriter writer({directory / "trail", directory / "key", std::uint64_t{4} << 30U}, {});
  if (write(writer) != kRecords) state.SkipWithError("not every record was sealed");

  double bytes = 0;
  for (const auto& file : fs::directory_iterator(directory / "trail")) {
    bytes += static_cast<double>(file.file_size());
  }
  state.counters["record_bytes"] = {bytes, benchmark::Counter::kAvgIterations};
  fs::remove_all(directory);
}

void WriterAlone(benchmark::State& state) {
  v1::AuditRecord record = AuditTranslator().translate(open_in_a_container().call());
  with_trail(state, [&](audit::TrailWriter& writer) {
    std::uint64_t taken = 0;
    for ([[maybe_unused]] const auto turn : state) {
      record.set_time_ns(record.time_ns() + 1);
      taken += writer.append(record) ? 1 : 0;
      if (writer.has_full_block()) writer.seal();
    }
    writer.close();
    return taken;
  });
}
BENCHMARK(WriterAlone)->Name("Trail/writer")->Iterations(kRecords);

void FromTheRing(benchmark::State& state) {
  ProtectedCallBuilder opened = open_in_a_container();
  with_trail(state, [&](audit::TrailWriter& writer) {
    AuditScribe scribe(writer);
    for ([[maybe_unused]] const auto turn : state) {
      ++opened.record().time_ns;
      scribe.add(opened.call());
    }
    scribe.close();
    return scribe.counts().recorded;
  });
}
BENCHMARK(FromTheRing)->Name("Trail/translator and writer")->Iterations(kRecords);

}  // namespace
}  // namespace spillway
