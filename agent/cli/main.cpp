#include <fcntl.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <span>

#include "agent/cli/audit_options.h"
#include "agent/cli/client_options.h"
#include "agent/cli/commands.h"
#include "agent/client/commands.h"
#include "agent/system/text.h"
#include "agent/top/top.h"

namespace spillway {
namespace {

struct Arguments {
  SettingsSources sources;
  std::optional<std::string> summary;
  ScopeRequest scope;
  std::optional<std::string> user;
  ReplayOptions replay;
  ConnectOptions connect;
  bool json = false;
  std::string key;
  std::string value;
  std::string filter;
};

// If a standard stream is closed, the next file to be opened would get what is meant for it. The
// stand-in faces the wrong way, so that using it still fails. Libraries open files before main.
void reserve_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) >= 0) continue;
    open("/dev/null", O_CLOEXEC | (stream == STDIN_FILENO ? O_WRONLY : O_RDONLY));
  }
}
[[gnu::used, gnu::section(".preinit_array")]] constexpr auto kFirstOfAll = reserve_standard_streams;

std::map<std::string, std::string> read_environment() {
  std::map<std::string, std::string> variables;
  for (char** entry = environ; *entry; ++entry) {
    const std::string_view variable(*entry);
    if (const std::size_t equals = variable.find('='); equals != std::string_view::npos) {
      variables.emplace(variable.substr(0, equals), variable.substr(equals + 1));
    }
  }
  return variables;
}

// A flag that stands for a key of the YAML, and is checked like it.
void add_setting(CLI::App& command, Arguments& arguments, const std::string& flag,
                 const std::string& value_name, const std::string& key, const std::string& help) {
  const auto store = [&flags = arguments.sources.flags, flag, key](const std::string& value) {
    flags.push_back({key, value, flag});
  };
  command.add_option_function<std::string>(flag, store, help)->type_name(value_name);
}

void add_shared_options(CLI::App& command, Arguments& arguments) {
  command.add_option("--config", arguments.sources.file, "Settings in YAML")->type_name("FILE");
  add_setting(command, arguments, "--policy", "NAME", "policy",
              "fair (default), priority, container, or the path of a plugin");
  command.add_option("--summary", arguments.summary, "Write JSON at exit; - is standard output")
      ->type_name("FILE");
}

CLI::App* add_run(CLI::App& app, Arguments& arguments) {
  CLI::App& run = *app.add_subcommand("run", "Trace live syscalls");
  run.footer("Give one scope: -- COMMAND..., --pid, --cgroup or --host.");
  add_setting(run, arguments, "--set-point", "CPU", "set_point",
              "The agent's CPU: millicores (default 50m) or a share of all CPUs (1.1%)");
  add_shared_options(run, arguments);
  add_setting(run, arguments, "--shedding", "MODE", "shedding",
              "kernel (default), userspace, timeslice or off");
  add_setting(run, arguments, "--listen", "HOST:PORT", "prometheus.listen",
              "Serve /metrics and /healthz here (default 127.0.0.1:9544), or off");
  add_setting(run, arguments, "--grpc", "ADDRESS", "grpc.listen",
              "Serve the API at unix:PATH or HOST:PORT (default off, except with --host)");
  add_setting(run, arguments, "--host-root", "DIR", "host_root",
              "Where the host's /proc is mounted (default /)");
  add_setting(run, arguments, "--audit", "DIR", "audit.directory",
              "Keep a tamper-evident trail of the protected calls here");
  add_setting(run, arguments, "--audit-key", "FILE", "audit.key",
              "The trail's private key, from audit keygen");
  ScopeRequest& scope = arguments.scope;
  run.add_option("--user", arguments.user, "Run the command as this user, without privileges")
      ->type_name("USER[:GROUP]");
  run.add_option("--pid", scope.pid, "Trace a process and its descendants")->type_name("PID");
  run.add_option("--cgroup", scope.cgroup, "Trace a cgroup and those below it")->type_name("PATH");
  run.add_flag("--host", scope.host, "Trace everything");
  return &run;
}

CLI::App* add_replay(CLI::App& app, Arguments& arguments) {
  CLI::App& replay = *app.add_subcommand("replay", "Analyze a .scap capture");
  replay.add_option("CAPTURE", arguments.replay.capture, "Plain or gzipped; - is standard input")
      ->required();
  replay.add_option("--keep", arguments.replay.keep, "Share of the calls to keep (default all)")
      ->type_name("FRACTION");
  replay.add_option("--seed", arguments.replay.seed, "The same seed sheds the same calls")
      ->type_name("N");
  add_shared_options(replay, arguments);
  return &replay;
}

void check_scope(const ScopeRequest& scope) {
  const std::array given{!scope.command.empty(), scope.pid.has_value(), scope.cgroup.has_value(),
                         scope.host};
  if (std::ranges::count(given, true) == 1) return;
  throw SettingsError(
      "say what to trace with exactly one of: -- COMMAND, --pid PID, --cgroup PATH, --host");
}

User find_user(const std::string& text, const ScopeRequest& scope) {
  if (scope.command.empty()) {
    throw SettingsError("--user says who runs a command; give one after --, or leave it out");
  }
  try {
    return User::named(text);
  } catch (const std::invalid_argument& error) {
    throw SettingsError(error.what());
  }
}

void check_keep(double keep) {
  if (keep > 0 && keep <= 1) return;
  throw SettingsError(
      fmt::format("--keep {} is out of range; give a fraction above 0, up to 1", keep));
}

int dispatch(std::span<char*> words) {
  Arguments arguments;
  arguments.sources.environment = read_environment();
  arguments.sources.cpu_count = sysconf(_SC_NPROCESSORS_ONLN);

  CLI::App app("Spillway: syscall monitoring at a CPU cost that you choose", "spillway");
  app.set_version_flag("--version", "spillway " SPILLWAY_VERSION);
  app.require_subcommand(0, 1);
  const CLI::App* run = add_run(app, arguments);
  const CLI::App* replay = add_replay(app, arguments);
  CLI::App* check = app.add_subcommand("check-config", "Print the effective settings as YAML");
  check->add_option("FILE", arguments.sources.file, "Settings in YAML")->required();
  ConnectOptions& connect = arguments.connect;
  CLI::App* status = add_client(app, connect, "status", "Show a running agent's state");
  status->add_flag("--json", arguments.json, "As JSON");
  const CLI::App* top = add_client(app, connect, "top", "Watch a running agent, full screen");
  CLI::App* set = add_client(app, connect, "set", "Change a setting until the next reload");
  set->add_option("KEY", arguments.key, "As in the YAML, such as set_point")->required();
  set->add_option("VALUE", arguments.value, "As in the YAML, such as 40m")->required();
  CLI::App* events = add_client(app, connect, "events", "Print the kept calls as they are made");
  events->add_option("FILTER", arguments.filter, "In Falco's language (default all)");
  events->add_flag("--json", arguments.json, "As one JSON object a line");
  AuditOptions audit(app);

  // The command's own flags are none of the parser's business.
  auto ours_end = words.end();
  if (words.size() > 1 && words[1] == run->get_name()) {
    ours_end = std::ranges::find(words, std::string_view("--"));
    if (ours_end != words.end()) arguments.scope.command.assign(ours_end + 1, words.end());
  }
  try {
    app.parse(static_cast<int>(ours_end - words.begin()), words.data());
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw SettingsError(fmt::format("{}; see spillway --help", error.what()));
  }

  if (*run) {
    check_scope(arguments.scope);
    if (arguments.user) arguments.scope.user = find_user(*arguments.user, arguments.scope);
    return run_command(arguments.sources, arguments.scope, arguments.summary);
  }
  if (*replay) {
    check_keep(arguments.replay.keep);
    return replay_command(arguments.sources, arguments.replay, arguments.summary);
  }
  if (*check) return check_config_command(arguments.sources);
  if (*status) return status_command(arguments.connect, arguments.json);
  if (*top) return top_command(arguments.connect);
  if (*set) return set_command(arguments.connect, arguments.key, arguments.value);
  if (*events) return events_command(arguments.connect, arguments.filter, arguments.json);
  if (audit.was_given()) return audit.run();
  (void)std::fputs(app.help().c_str(), stderr);
  return kUsageError;
}

}  // namespace
}  // namespace spillway

int main(int argc, char** argv) {
  // A write that fails must give an error, which names its cause.
  (void)std::signal(SIGPIPE, SIG_IGN);
  (void)std::signal(SIGXFSZ, SIG_IGN);
  try {
    spdlog::set_default_logger(spdlog::stderr_logger_mt("spillway"));
    spdlog::set_pattern("%Y-%m-%dT%T.%e %n %l: %v");
    return spillway::dispatch({argv, static_cast<std::size_t>(argc)});
  } catch (const spillway::SettingsError& error) {
    (void)std::fprintf(stderr, "spillway: %s\n", spillway::printable(error.what()).c_str());
    return spillway::kUsageError;
  } catch (const std::exception& error) {
    (void)std::fprintf(stderr, "spillway: %s\n", spillway::printable(error.what()).c_str());
    return spillway::kFailure;
  }
}
