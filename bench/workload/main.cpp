// A load generator that knows exactly what it did, so that the agent's figures can be checked.

#include <fmt/core.h>
#include <getopt.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string_view>

#include "bench/workload/commands.h"

namespace spillway::workload {
namespace {

struct Command {
  std::string_view name;
  void (*run)(const Options&, Meter&);
  std::string_view round;
};

constexpr std::array<Command, 13> kCommands{{
    {"flood", flood, "a write of --min-size to --size bytes, to /dev/null or --path"},
    {"steady", steady, "a write of --size bytes; --rate defaults to 100"},
    {"step", step, "as flood, after --idle seconds of nothing"},
    {"burst", burst, "as flood, for --duty of every second, starting at --phase"},
    {"threads", threads, "as flood, in each of --workers threads"},
    {"processes", processes, "as flood, in each of --workers processes"},
    {"open-storm", open_storm, "open, read and close /dev/zero or --path"},
    {"connect-storm", connect_storm, "connect, accept, write, read and close, on loopback"},
    {"exec-storm", exec_storm, "fork, write and exec /bin/true"},
    {"files", files, "read one of 20 files of very unequal popularity; see --reopen"},
    {"simplefile", simplefile, "write and read back the next of 8 files"},
    {"tight", tight, "1,000 reads of 64 bytes of a cached file, timed as a whole"},
    {"family", family, "every I/O syscall on every kind of descriptor, failures included"},
}};

constexpr std::string_view kOptionsHelp = R"(
  --name NAME       program name while measuring (measured)
  --truth FILE      where to write what was done, as JSON
  --seconds S       stop after this long (10; with --count, 600)
  --count N         stop after this many rounds, per worker
  --rate N          rounds a second, per worker (flat out)
  --min-size BYTES  (1)         --size BYTES  (4096)      --seed N  (1)
  --idle S          (3)         --phase S     (0.6)       --duty S  (0.1)
  --workers N       (4)         --path FILE               --directory DIR  (.)
  --reopen          open and close the file around every read
  --wait            print "ready", and start when standard input ends
)";

void print_usage() {
  fmt::print(stderr, "usage: workload COMMAND [OPTIONS]\n\nOne round of each command:\n");
  for (const Command& each : kCommands) fmt::print(stderr, "  {:<15}{}\n", each.name, each.round);
  fmt::print(stderr, "{}", kOptionsHelp);
}

template <typename Number>
void parse_number(std::string_view text, Number& into) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), into);
  if (error != std::errc() || end != text.end() || text.starts_with('-')) {
    throw std::invalid_argument(fmt::format("'{}' is not a number of zero or more", text));
  }
}

Options parse_options(int argc, char** argv) {
  const auto valued = [](const char* name, int key) {
    return option{name, required_argument, nullptr, key};
  };
  const std::array table{valued("name", 'n'),
                         valued("truth", 't'),
                         valued("directory", 'd'),
                         valued("path", 'p'),
                         valued("seconds", 's'),
                         valued("count", 'c'),
                         valued("rate", 'r'),
                         valued("min-size", 'm'),
                         valued("size", 'b'),
                         valued("workers", 'w'),
                         valued("seed", 'e'),
                         valued("idle", 'i'),
                         valued("phase", 'h'),
                         valued("duty", 'u'),
                         option{"reopen", no_argument, nullptr, 'o'},
                         option{"wait", no_argument, nullptr, 'a'},
                         option{}};
  Options options;
  bool timed = false;
  for (int key = 0; (key = getopt_long(argc, argv, "", table.data(), nullptr)) != -1;) {
    // clang-format off
    switch (key) {
      case 'n': options.name = optarg; break;
      case 't': options.truth = optarg; break;
      case 'd': options.directory = optarg; break;
      case 'p': options.path = std::filesystem::absolute(optarg); break;
      case 's': parse_number(optarg, options.seconds); timed = true; break;
      case 'c': parse_number(optarg, options.count); break;
      case 'r': parse_number(optarg, options.rate); break;
      case 'm': parse_number(optarg, options.min_size); break;
      case 'b': parse_number(optarg, options.size); break;
      case 'w': parse_number(optarg, options.workers); break;
      case 'e': parse_number(optarg, options.seed); break;
      case 'i': parse_number(optarg, options.idle); break;
      case 'h': parse_number(optarg, options.phase); break;
      case 'u': parse_number(optarg, options.duty); break;
      case 'o': options.reopen = true; break;
      case 'a': options.wait = true; break;
      default: throw std::invalid_argument("run it without arguments for the options");
    }
    // clang-format on
  }
  if (optind < argc) throw std::invalid_argument(fmt::format("stray argument '{}'", argv[optind]));
  if (!timed && options.count != Options().count) options.seconds = 600;
  if (options.min_size == 0 || options.min_size > options.size || options.size > kMaxCallBytes) {
    throw std::invalid_argument(fmt::format("need 1 <= --min-size <= --size <= {}", kMaxCallBytes));
  }
  if (options.name.size() > 15) throw std::invalid_argument("--name has at most 15 characters");
  options.directory = std::filesystem::canonical(options.directory);
  return options;
}

double to_seconds(Clock::duration time) { return std::chrono::duration<double>(time).count(); }

nlohmann::json to_json(const IoTally& io) {
  return {{"bytes", io.bytes},
          {"operations", io.operations},
          {"errors", io.errors},
          {"seconds", to_seconds(io.time)}};
}

// `start` and `end` are on CLOCK_MONOTONIC, to line up with samples taken from outside.
void write_truth(const Options& options, const Meter& meter, Clock::time_point start) {
  const Tally& tally = meter.tally();
  nlohmann::json truth{{"program", options.name},
                       {"start", to_seconds(start.time_since_epoch())},
                       {"end", to_seconds(Clock::now().time_since_epoch())},
                       {"calls", tally.calls},
                       {"syncs", tally.syncs},
                       {"files", nlohmann::json::object()}};
  for (const Direction direction : kDirections) {
    const std::string way(to_string(direction));
    for (const Kind kind : kKinds) {
      truth["io"][std::string(to_string(kind))][way] = to_json(tally.io(kind, direction));
    }
    for (std::size_t i = 0; i < meter.paths().size(); ++i) {
      truth["files"][meter.paths()[i]][way] =
          to_json(tally.files[i][static_cast<std::size_t>(direction)]);
    }
  }
  std::ofstream file(options.truth);
  file << truth.dump(1) << '\n' << std::flush;
  if (!file) throw std::runtime_error("cannot write " + options.truth);
}

void wait_for_end_of_input() {
  fmt::print("ready\n");
  std::fflush(stdout);
  while (std::getchar() != EOF) {
  }
}

int run(int argc, char** argv) {
  const auto* command = std::ranges::find(kCommands, argc > 1 ? argv[1] : "", &Command::name);
  if (command == kCommands.end()) {
    print_usage();
    return 2;
  }
  const Options options = parse_options(argc - 1, argv + 1);
  if (options.wait) wait_for_end_of_input();
  Meter meter;
  const auto start = Clock::now();
  command->run(options, meter);
  if (!options.truth.empty()) write_truth(options, meter, start);
  return 0;
}

}  // namespace
}  // namespace spillway::workload

int main(int argc, char** argv) {
  try {
    return spillway::workload::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "workload: %s\n", error.what());
    return 1;
  }
}
