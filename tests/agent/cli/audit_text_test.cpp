#include "agent/cli/audit_text.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "agent/cli/head_file.h"
#include "agent/system/text.h"

namespace spillway {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::Not;

json shown(const v1::AuditRecord& record) {
  std::string line;
  append_json_line(7, record, line);
  EXPECT_EQ(line.back(), '\n');
  line.pop_back();
  EXPECT_EQ(printable(line), line);
  return json::parse(line);
}

TEST(Show, GivesEveryKeyOfACall) {
  v1::AuditRecord record;
  record.set_time_ns(1'709'251'199'000'000'042);
  v1::AuditCall& call = *record.mutable_call();
  call.set_syscall("rename");
  call.set_result(-ENOENT);
  call.set_executable("/bin/mv");
  call.add_arguments("mv");
  call.add_arguments("");
  call.set_arguments_cut(true);
  call.set_path("/a");
  call.set_new_path("/b");
  v1::AuditCall::Parameter& flags = *call.add_parameters();
  flags.set_name("flags");
  flags.set_value(-1);
  v1::AuditProcess& process = *call.mutable_process();
  process.set_pid(1);
  process.set_tid(2);
  process.set_parent_pid(3);
  process.set_uid(4);
  process.set_euid(5);
  process.set_gid(6);
  process.set_login_uid(0);
  process.set_program("mv");
  process.set_parent_program("sh");
  EXPECT_EQ(shown(record), json::parse(R"({
      "type": "call", "time": "2024-02-29T23:59:59.000000042Z", "block": 7, "syscall": "rename",
      "result": -2, "error": "ENOENT", "path": "/a", "new_path": "/b", "parameters": {"flags": -1},
      "pid": 1, "tid": 2, "started": "1970-01-01T00:00:00.000000000Z", "program": "mv",
      "parent_pid": 3, "parent_program": "sh", "uid": 4, "euid": 5, "gid": 6, "login_uid": 0,
      "container_id": "", "executable": "/bin/mv", "arguments": ["mv", ""],
      "arguments_cut": true})"));
}

TEST(Show, LeavesOutTheProcessOfAGapThatHasNone) {
  v1::AuditRecord record;
  record.mutable_gap()->set_cause(v1::AuditGap::RING_FULL);
  record.mutable_gap()->set_count(12);
  const json gap = shown(record);
  EXPECT_EQ(gap["cause"], "ring_full");
  EXPECT_EQ(gap["count"], 12);
  EXPECT_FALSE(gap.contains("pid"));
}

TEST(Show, LosesNoByteAndLetsNoControlThrough) {
  std::vector<std::string> texts{"\xc3\xa9\xf0\x9f\x99\x82", "\xc2\x9b", "\xe2\x80\"",
                                 "\xef\xbf\xbd", std::string{'\xe2', '\x80', '\xae'}};
  for (int byte = 0; byte < 256; ++byte) texts.push_back({'a', static_cast<char>(byte), 'z'});
  for (const std::string& text : texts) {
    v1::AuditRecord record;
    record.mutable_call()->set_path(text);
    record.mutable_call()->add_arguments("x");
    record.mutable_call()->add_arguments(text);
    const json call = shown(record);
    const bool exact = repair_utf8(text) == text;
    EXPECT_EQ(call["path"], repair_utf8(text));
    EXPECT_EQ(call.value("path_hex", json()), exact ? json() : json(to_hex(text)));
    EXPECT_EQ(call.value("arguments_hex", json()),
              exact ? json() : json::array({"78", to_hex(text)}));
  }
}

TEST(Verify, SaysUncleanOnlyOfAnUncleanStop) {
  audit::TrailReport report;
  report.blocks = 1;
  EXPECT_THAT(describe_trail(report, 0), Not(HasSubstr("unclean")));
  report.earlier_unclean_stops = 2;
  EXPECT_THAT(describe_trail(report, 0), HasSubstr("2 unclean stops"));
  report.earlier_unclean_stops = 0;
  report.ending = audit::TrailReport::Ending::kUnclean;
  EXPECT_THAT(describe_trail(report, 0), testing::AllOf(HasSubstr("unclean"), HasSubstr("intact")));
}

TEST(HeadFile, KeepsEveryHeadOnceAndRefusesOtherLines) {
  const std::string path = testing::TempDir() + "heads-" + std::to_string(getpid());
  v1::AuditHead head;
  head.set_file(1);
  head.set_offset(2);
  head.set_sealed_ns(1'709'251'199'000'000'042);
  head.set_hash(std::string(31, '\xf0') + '\0');
  EXPECT_TRUE(read_heads(path).empty());
  EXPECT_TRUE(remember_head(path, head));
  EXPECT_FALSE(remember_head(path, head));
  head.set_block(9);
  EXPECT_TRUE(remember_head(path, head));
  const std::vector<v1::AuditHead> heads = read_heads(path);
  ASSERT_EQ(heads.size(), 2);
  EXPECT_EQ(heads[1].SerializeAsString(), head.SerializeAsString());

  std::ofstream(path, std::ios::app) << "\r\n{\"block\": 10}\n";
  EXPECT_THAT([&] { read_heads(path); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr(":4:")));
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace spillway
