#include "agent/cli/audit_text.h"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>

#include "agent/system/text.h"

namespace spillway {
namespace {

using Texts = google::protobuf::RepeatedPtrField<std::string>;

bool is_ascii(char byte) { return static_cast<unsigned char>(byte) < 0x80; }
bool is_plain(char byte) { return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\'; }

void append_time(std::uint64_t ns, std::string& out) {
  constexpr std::uint64_t kSecond = 1'000'000'000;
  const std::chrono::sys_seconds time{std::chrono::seconds(ns / kSecond)};
  const auto midnight = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(midnight);
  const std::chrono::hh_mm_ss clock(time - midnight);
  std::array<char, 64> text{};
  char* const end =
      fmt::format_to(text.data(), FMT_COMPILE("{}-{:02}-{:02}T{:02}:{:02}:{:02}.{:09}Z"),
                     static_cast<int>(date.year()), static_cast<unsigned>(date.month()),
                     static_cast<unsigned>(date.day()), clock.hours().count(),
                     clock.minutes().count(), clock.seconds().count(), ns % kSecond);
  out.append(text.data(), end);
}

// False if the text had to be repaired.
bool append_quoted(std::string_view text, std::string& out) {
  bool exact = true;
  const auto take_while = [&](auto test) {
    const std::string_view run(text.begin(), std::ranges::find_if_not(text, test));
    text.remove_prefix(run.size());
    return run;
  };
  out += '"';
  while (!text.empty()) {
    if (is_plain(text.front())) {
      out += take_while([](char byte) { return is_plain(byte); });
    } else if (!is_ascii(text.front())) {
      // Above ASCII, the escapes of `printable` are also JSON's.
      const std::string_view run = take_while([](char byte) { return !is_ascii(byte); });
      exact = exact && repair_utf8(run) == run;
      out += printable(run);
    } else {
      constexpr std::string_view kNamed = "\"\\\n\r\t";
      constexpr std::string_view kNames = "\"\\nrt";
      const std::size_t named = kNamed.find(text.front());
      out += named == std::string_view::npos ? "\\u00" + to_hex(text.substr(0, 1))
                                             : std::string{'\\', kNames[named]};
      text.remove_prefix(1);
    }
  }
  out += '"';
  return exact;
}

// Appends as it goes. A trail has millions of records, too many to build a JSON tree for each.
class JsonObject {
 public:
  explicit JsonObject(std::string& out) : out_(out) { out_ += '{'; }
  void close() { out_ += '}'; }

  void flag(std::string_view key, bool value) { begin(key) += value ? "true" : "false"; }

  template <typename Integer>
  void number(std::string_view key, Integer value) {
    const fmt::format_int digits(value);
    begin(key).append(digits.data(), digits.size());
  }

  void time(std::string_view key, std::uint64_t ns) {
    append_time(ns, begin(key) += '"');
    out_ += '"';
  }

  void text(std::string_view key, std::string_view value) {
    if (append_quoted(value, begin(key))) return;
    append_quoted(to_hex(value), begin(fmt::format("{}_hex", key)));
  }

  void text_if_set(std::string_view key, std::string_view value) {
    if (!value.empty()) text(key, value);
  }

  void texts(std::string_view key, const Texts& values) {
    if (array(key, values)) return;
    Texts exact;
    for (const std::string& value : values) exact.Add(to_hex(value));
    array(fmt::format("{}_hex", key), exact);
  }

  JsonObject object(std::string_view key) { return JsonObject(begin(key)); }

 private:
  std::string& begin(std::string_view key) {
    if (out_.back() != '{') out_ += ',';
    append_quoted(key, out_);
    return out_ += ':';
  }

  bool array(std::string_view key, const Texts& values) {
    bool exact = true;
    begin(key) += '[';
    for (const std::string& value : values) {
      if (out_.back() != '[') out_ += ',';
      exact = append_quoted(value, out_) && exact;
    }
    out_ += ']';
    return exact;
  }

  std::string& out_;
};

// A later version may add values, which are then shown as numbers.
std::string enum_word(std::string name, int value) {
  if (name.empty()) return std::to_string(value);
  for (char& letter : name) letter = static_cast<char>(std::tolower(letter));
  return name;
}

std::string error_name(int error) {
  if (const char* name = strerrorname_np(error)) return name;
  // The kernel's own, which a tracer sees before they are turned into a restart or another error.
  switch (error) {
    case 512:
      return "ERESTARTSYS";
    case 513:
      return "ERESTARTNOINTR";
    case 514:
      return "ERESTARTNOHAND";
    case 516:
      return "ERESTART_RESTARTBLOCK";
    case 524:
      return "ENOTSUPP";
    default:
      return fmt::format("E{}", error);
  }
}

void add(const v1::AuditProcess& process, JsonObject& json) {
  json.number("pid", process.pid());
  json.number("tid", process.tid());
  json.time("started", process.started_ns());
  json.text("program", process.program());
  json.number("parent_pid", process.parent_pid());
  json.text("parent_program", process.parent_program());
  json.number("uid", process.uid());
  json.number("euid", process.euid());
  json.number("gid", process.gid());
  if (process.has_login_uid()) json.number("login_uid", process.login_uid());
  json.text("container_id", process.container_id());
}

void add(const v1::AuditCall& call, JsonObject& json) {
  constexpr int kLargestError = 4095;
  json.text("syscall", call.syscall());
  json.number("result", call.result());
  if (call.result() < 0 && call.result() >= -kLargestError) {
    json.text("error", error_name(static_cast<int>(-call.result())));
  }
  json.text_if_set("path", call.path());
  json.text_if_set("requested_path", call.requested_path());
  json.text_if_set("new_path", call.new_path());
  json.text_if_set("source", call.source());
  json.text_if_set("name", call.name());
  json.text_if_set("peer", call.peer());
  JsonObject parameters = json.object("parameters");
  for (const auto& parameter : call.parameters()) {
    parameters.number(parameter.name(), parameter.value());
  }
  parameters.close();
  add(call.process(), json);
  json.text("executable", call.executable());
  json.texts("arguments", call.arguments());
  if (call.arguments_cut()) json.flag("arguments_cut", true);
}

void add(const v1::AuditGap& gap, JsonObject& json) {
  json.text("cause", enum_word(v1::AuditGap::Cause_Name(gap.cause()), gap.cause()));
  json.number("count", gap.count());
  json.time("first", gap.first_ns());
  json.time("last", gap.last_ns());
  json.flag("descendants", gap.descendants());
  if (gap.has_process()) add(gap.process(), json);
}

void add(const v1::AuditStart& start, JsonObject& json) {
  json.text("version", start.version());
  json.text("hostname", start.hostname());
  json.text("scope", start.scope());
  json.texts("calls", start.calls());
  json.text("previous_stop", enum_word(v1::AuditStart::PreviousStop_Name(start.previous_stop()),
                                       start.previous_stop()));
  json.number("unsealed_bytes", start.unsealed_bytes());
}

std::string_view type_of(const v1::AuditRecord& record) {
  if (record.has_call()) return "call";
  if (record.has_gap()) return "gap";
  if (record.has_start()) return "start";
  return record.has_stop() ? "stop" : "unknown";
}

std::string describe_heads(const audit::TrailReport& report, std::size_t heads) {
  if (heads == 0) return "none given; truncation of the end shows only with --head";
  std::string text = fmt::format("{} remembered, {} checked", heads, report.heads_checked);
  if (report.heads_rotated_away > 0) {
    text += fmt::format(", {} rotated away", report.heads_rotated_away);
  }
  return text;
}

}  // namespace

void append_json_line(std::uint64_t block, const v1::AuditRecord& record, std::string& out) {
  JsonObject json(out);
  json.text("type", type_of(record));
  json.time("time", record.time_ns());
  json.number("block", block);
  if (record.has_call()) add(record.call(), json);
  if (record.has_gap()) add(record.gap(), json);
  if (record.has_start()) add(record.start(), json);
  json.close();
  out += '\n';
}

std::string describe_ending(const audit::TrailReport& report) {
  using enum audit::TrailReport::Ending;
  const std::string time = format_time(report.last_sealed_ns);
  if (report.ending == kClean) return "a clean stop at " + time;
  if (report.ending == kRunning) return "still being written; last sealed at " + time;
  std::string text = "unclean: no stop record follows the block sealed at " + time;
  if (report.unsealed_bytes > 0) {
    text += fmt::format(", and {} bytes after it are not sealed", report.unsealed_bytes);
  }
  return text;
}

std::string describe_trail(const audit::TrailReport& report, std::size_t heads) {
  std::string text;
  const auto row = [&](std::string_view name, const std::string& value) {
    text += fmt::format("{:<9} {}\n", name, value);
  };
  const auto counted = [](std::uint64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
  };
  row("trail",
      report.faults.empty() ? "intact" : "DAMAGED, with " + counted(report.faults.size(), "fault"));
  row("blocks", fmt::format("{} in {}", report.blocks, counted(report.files, "file")));
  row("records", std::to_string(report.records));
  row("gaps", counted(report.calls_in_gaps, "call") + " without a record");
  if (report.first_block > 0) {
    row("rotation", fmt::format("the blocks before {} are gone", report.first_block));
  }
  if (report.earlier_unclean_stops > 0) {
    row("restarts", "after " + counted(report.earlier_unclean_stops, "unclean stop"));
  }
  if (report.blocks > 0) row("ending", describe_ending(report));
  row("heads", describe_heads(report, heads));
  return text;
}

std::string format_time(std::uint64_t ns) {
  std::string text;
  append_time(ns, text);
  return text;
}

std::string to_hex(std::string_view bytes) {
  std::string hex;
  for (const char byte : bytes) hex += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return hex;
}

}  // namespace spillway
