#include "agent/audit/translator.h"

#include <gmock/gmock.h>

#include "tests/filter/protected_calls.h"

namespace spillway {
namespace {

using namespace std::string_literals;

class Translator : public testing::Test {
 protected:
  v1::AuditCall translate(std::string_view syscall,
                          const std::map<audit_text, std::string>& texts) {
    return translator_.translate(ProtectedCallBuilder(syscall, texts).call()).call();
  }

  std::string peer_of(const std::string& address) {
    return translate("connect", {{AUDIT_DETAIL, address}}).peer();
  }

  AuditTranslator translator_;
};

TEST_F(Translator, NothingOfOneCallShowsInTheNext) {
  const std::map<audit_text, std::string> texts{{AUDIT_STRING, "/a"}};
  const std::string alone = translate("unlink", texts).SerializeAsString();
  for (const ProtectedSyscall& syscall : protectable_syscalls()) {
    std::map<audit_text, std::string> full;
    for (int which = 0; which < AUDIT_TEXTS; ++which) full[static_cast<audit_text>(which)] = "text";
    full[AUDIT_CGROUP_V2] = "/docker/" + std::string(64, 'a');
    translate(syscall.name, full);
    EXPECT_EQ(translate("unlink", texts).SerializeAsString(), alone) << syscall.name;
  }
}

TEST_F(Translator, TheContainerComesFromEitherHierarchy) {
  for (const audit_text hierarchy : {AUDIT_CGROUP_V2, AUDIT_CGROUP_V1}) {
    const std::string id(64, hierarchy == AUDIT_CGROUP_V2 ? 'a' : 'b');
    EXPECT_EQ(translate("unlink", {{hierarchy, "/docker/" + id}}).process().container_id(),
              id.substr(0, 12));
  }
}

TEST_F(Translator, JoinsANameToItsDirectory) {
  EXPECT_EQ(translate("unlink", {{AUDIT_STRING, "././a"}, {AUDIT_DIRECTORY, "/"}}).path(), "/a");
  EXPECT_EQ(translate("unlink", {{AUDIT_STRING, "../a"}, {AUDIT_DIRECTORY, "/b"}}).path(),
            "/b/../a");
}

TEST_F(Translator, ReadsAnyAddressThatACallerMayGive) {
  EXPECT_EQ(peer_of("\x0a\0\0\x50\0\0\0\0"s + std::string(15, '\0') + "\1"), "[::1]:80");
  EXPECT_EQ(peer_of("\x0a\0\0\x50\0\0\0\0"s + std::string(10, '\0') + "\xff\xff\x7f\0\0\1"s),
            "127.0.0.1:80");
  EXPECT_EQ(peer_of("\1\0/run/a\0junk"s), "unix:/run/a");
  EXPECT_EQ(peer_of("\1\0"s), "unix:");
  EXPECT_EQ(peer_of("\x10\0"s), "family:16");
  EXPECT_EQ(peer_of("\2"), "(unknown)");
}

TEST_F(Translator, BelievesTheKernelsPeerRatherThanTheCallersMemory) {
  ProtectedCallBuilder connected("connect", {{AUDIT_DETAIL, "\2\0\0\x50\x7f\0\0\1"s}});
  connected.record().socket.remote_port = 443;
  connected.record().socket.remote_address[0] = 10;
  EXPECT_EQ(translator_.translate(connected.call()).call().peer(), "10.0.0.0:443");
}

}  // namespace
}  // namespace spillway
