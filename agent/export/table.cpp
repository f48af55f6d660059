#include "agent/export/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>
#include <tuple>
#include <vector>

#include "agent/system/text.h"

namespace spillway {
namespace {

constexpr std::size_t kMaxPrograms = 15;
constexpr std::size_t kNameColumns = 15;  // as long as the kernel lets a name be

// Three significant digits or so, in at most four characters and a unit.
std::string scaled(double value, const std::array<std::string_view, 7>& units) {
  std::size_t unit = 0;
  for (; value >= 999.5 && unit + 1 < units.size(); ++unit) value /= 1000;
  return fmt::format("{:.{}f}{}", value, unit > 0 && value < 99.95 ? 1 : 0, units[unit]);
}

std::string bytes(double value) {
  if (value == 0) return "-";
  return scaled(value, {" B", " kB", " MB", " GB", " TB", " PB", " EB"});
}

std::string count(double value) { return scaled(value, {"", "k", "M", "G", "T", "P", "E"}); }

// Never rounds "some" to none, nor "most" to all.
std::string share(std::uint64_t part, std::uint64_t whole) {
  if (part == 0) return "0%";
  if (part == whole) return "100%";
  const double percent = 100 * static_cast<double>(part) / static_cast<double>(whole);
  if (percent < 0.1) return "<0.1%";
  if (percent > 99.9) return ">99.9%";
  return fmt::format("{:.1f}%", percent);
}

// Escapes can make a name longer than its column.
std::string fitted_name(std::string_view name) {
  std::string text = printable(name);
  if (text.size() <= kNameColumns) return text;
  const auto continues = [&](std::size_t i) {
    return (static_cast<unsigned char>(text[i]) & 0xc0U) == 0x80;
  };
  std::size_t end = kNameColumns - 1;
  while (continues(end)) --end;
  return text.substr(0, end) + '~';
}

double bytes_of(const Totals& totals, Kind kind) {
  return totals.io(kind, Direction::kRead).bytes + totals.io(kind, Direction::kWrite).bytes;
}

std::string line(const std::array<std::string, 9>& cells) {
  return fmt::format("{:<15} {:<12} {:>5} {:>6} {:>9} {:>10} {:>8} {:>9} {:>9}\n", cells[0],
                     cells[1], cells[2], cells[3], cells[4], cells[5], cells[6], cells[7],
                     cells[8]);
}

std::string row(std::string_view name, std::string_view container_id, const Totals& totals) {
  return line({fitted_name(name), printable(container_id),
               count(static_cast<double>(totals.calls.offered())),
               share(totals.calls.shed, totals.calls.offered()),
               bytes(totals.io(Kind::kFile, Direction::kRead).bytes),
               bytes(totals.io(Kind::kFile, Direction::kWrite).bytes),
               bytes(totals.io(Kind::kNet, Direction::kRead).bytes),
               bytes(totals.io(Kind::kNet, Direction::kWrite).bytes),
               bytes(bytes_of(totals, Kind::kIpc) + bytes_of(totals, Kind::kOther))});
}

std::string program_rows(const Snapshot& snapshot) {
  std::vector<const ProgramSnapshot*> programs;
  programs.reserve(snapshot.programs.size());
  for (const ProgramSnapshot& program : snapshot.programs) programs.push_back(&program);
  std::sort(programs.begin(), programs.end(), [](const auto* a, const auto* b) {
    const std::uint64_t a_calls = a->totals.calls.offered();
    const std::uint64_t b_calls = b->totals.calls.offered();
    if (a_calls != b_calls) return a_calls > b_calls;
    return std::tie(a->program, a->container_id) < std::tie(b->program, b->container_id);
  });

  std::string text = line({"PROGRAM", "CONTAINER", "CALLS", "SHED", "FILE READ", "FILE WRITE",
                           "NET READ", "NET WRITE", "IPC+OTHER"});
  Totals rest;
  for (std::size_t i = 0; i < programs.size(); ++i) {
    if (i < kMaxPrograms) {
      text += row(programs[i]->program, programs[i]->container_id, programs[i]->totals);
    } else {
      rest += programs[i]->totals;
    }
  }
  if (programs.size() > kMaxPrograms) {
    text += row(fmt::format("({} more)", programs.size() - kMaxPrograms), "", rest);
  }
  return text + row("(total)", "", snapshot.host);
}

std::string calls_line(const CallCounts& calls) {
  return fmt::format("Calls: {} offered, {} kept, {} shed ({}), {} lost\n",
                     fmt::group_digits(calls.offered()), fmt::group_digits(calls.kept),
                     fmt::group_digits(calls.shed), share(calls.shed, calls.offered()),
                     fmt::group_digits(calls.lost));
}

std::string agent_line(const AgentSnapshot& agent) {
  if (agent.wall_seconds <= 0) return "";
  std::string text = fmt::format("Agent: {:.1f} millicores on average over {:.1f} s",
                                 1000 * agent.cpu_seconds / agent.wall_seconds, agent.wall_seconds);
  if (agent.set_point_cores > 0) {
    text += fmt::format(", set-point {:g}", 1000 * agent.set_point_cores);
  }
  if (agent.saturated_seconds > 0) {
    text += fmt::format(", saturated for {:.1f} s", agent.saturated_seconds);
  }
  return text + '\n';
}

std::string audit_line(const std::optional<AuditCounts>& audit) {
  if (!audit) return "";
  return fmt::format("Audit: {} calls recorded, {} in gaps\n", fmt::group_digits(audit->recorded),
                     fmt::group_digits(audit->withheld + audit->lost));
}

}  // namespace

std::string render_table(const Snapshot& snapshot) {
  if (snapshot.programs.empty() && snapshot.host.calls.offered() == 0) {
    return "No calls were seen in scope.\n" + agent_line(snapshot.agent);
  }
  return program_rows(snapshot) + '\n' + calls_line(snapshot.host.calls) +
         audit_line(snapshot.agent.audit) + agent_line(snapshot.agent);
}

}  // namespace spillway
