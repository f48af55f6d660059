#include "agent/cli/audit_commands.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "agent/cli/audit_text.h"
#include "agent/cli/commands.h"
#include "agent/cli/head_file.h"
#include "agent/client/commands.h"
#include "agent/client/output.h"
#include "agent/system/files.h"
#include "agent/system/text.h"
#include "audit/challenge.h"
#include "audit/reader.h"

namespace spillway {
namespace {

void complain(std::string_view line) {
  (void)std::fprintf(stderr, "spillway: %s\n", printable(line).c_str());
}

int report_faults(const audit::TrailReport& report) {
  for (const std::string& fault : report.faults) complain(fault);
  return report.faults.empty() ? 0 : kFailure;
}

// Only for a response whose signature has been checked.
bool says_rotated_away(const v1::ChallengeResponse& response) {
  v1::ChallengeResponse::Statement statement;
  return statement.ParseFromString(response.statement()) &&
         statement.remembered() == v1::ChallengeResponse::Statement::ROTATED_AWAY;
}

}  // namespace

int audit_keygen_command(const std::string& path) {
  audit::generate_key(path);
  print(
      fmt::format("private key: {0} (for --audit-key; the agent rewrites it, so keep no copy)\n"
                  "public key:  {0}.pub (for verify and challenge; keep a copy on another host)\n",
                  printable(path)));
  return 0;
}

int audit_show_command(const std::string& directory) {
  constexpr std::size_t kBatchBytes = 64 << 10;
  struct ReaderGone : std::exception {};
  std::string lines;
  audit::TrailReport report;
  try {
    report = audit::read_trail(directory, [&](std::uint64_t block, const v1::AuditRecord& record) {
      append_json_line(block, record, lines);
      if (lines.size() < kBatchBytes) return;
      if (!print(lines)) throw ReaderGone();
      lines.clear();
    });
  } catch (const ReaderGone&) {
    return 0;
  } catch (const audit::TrailError&) {
    print(lines);
    throw;
  }
  print(lines);
  if (report.ending == audit::TrailReport::Ending::kUnclean) {
    complain("the trail's ending is " + describe_ending(report));
  }
  return report_faults(report);
}

int audit_verify_command(const std::string& directory, const std::string& public_key,
                         const std::optional<std::string>& head_file) {
  const audit::PublicKey key = audit::read_public_key(public_key);
  std::vector<v1::AuditHead> heads;
  if (head_file) {
    heads = read_heads(*head_file);
    if (heads.empty()) {
      throw std::runtime_error(
          fmt::format("'{}' is missing or holds no head; name the file that audit challenge wrote",
                      *head_file));
    }
  }
  const audit::TrailReport report = audit::verify_trail(directory, key, heads);
  const int status = report_faults(report);
  print(describe_trail(report, heads.size()));
  return status;
}

int audit_challenge_command(const ConnectOptions& options, const std::string& public_key,
                            const std::string& head_file) {
  const audit::PublicKey key = audit::read_public_key(public_key);
  const std::string path = std::filesystem::absolute(head_file);  // "-" is a name like any other
  const std::vector<v1::AuditHead> heads = read_heads(path);
  check_writable(path);
  std::optional<v1::AuditHead> newest;
  if (!heads.empty()) newest = *std::ranges::max_element(heads, {}, &v1::AuditHead::block);

  const v1::ChallengeRequest request = audit::make_challenge(newest);
  const v1::ChallengeResponse response = send_challenge(options, request);
  const v1::AuditHead head = audit::check_answer(request, response, key);
  const bool is_new = remember_head(path, head);

  print(fmt::format("the head is block {}, sealed at {}; {}\n", head.block(),
                    format_time(head.sealed_ns()), is_new ? "remembered" : "unchanged"));
  if (!newest) return 0;
  if (says_rotated_away(response)) {
    complain(fmt::format(
        "the agent says that remembered block {} was rotated away, so nothing rules out a "
        "rollback; challenge more often, or raise audit.max_size",
        newest->block()));
    return kFailure;
  }
  print(fmt::format("remembered block {} is still in the trail\n", newest->block()));
  return 0;
}

}  // namespace spillway
