#include "agent/system/command.h"

#include <gmock/gmock.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <fstream>
#include <functional>

#include "agent/system/descriptor.h"

namespace spillway {
namespace {

using testing::HasSubstr;

int wait_for(Command& command) {
  siginfo_t ignored{};
  ::waitid(P_PID, static_cast<id_t>(command.pid()), &ignored, WEXITED | WNOWAIT);
  return command.poll().value_or(-1);
}

int run(std::vector<std::string> argv) {
  Command command(std::move(argv));
  command.start();
  return wait_for(command);
}

std::string output_of(std::vector<std::string> argv) {
  testing::internal::CaptureStdout();
  run(std::move(argv));
  return testing::internal::GetCapturedStdout();
}

// Plays an agent that is killed after `act`, and returns what its command prints.
std::string output_after_agent_is_killed(const std::function<void(Command&)>& act) {
  std::array<int, 2> ends{};
  EXPECT_EQ(::pipe(ends.data()), 0);
  const Descriptor reader(ends[0]);
  const pid_t agent = ::fork();
  if (agent == 0) {
    ::dup2(ends[1], STDOUT_FILENO);
    Command command({"sh", "-c", "sleep 0.2; printf survived"});
    act(command);
    ::raise(SIGKILL);
  }
  ::close(ends[1]);
  ::waitpid(agent, nullptr, 0);
  std::string output;
  for (char c = 0; ::read(reader.get(), &c, 1) == 1;) output += c;  // until the command is gone
  return output;
}

TEST(Command, ReportsStatusesAsAShellDoes) {
  EXPECT_EQ(run({"sh", "-c", "exit 7"}), 7);
  Command sleeper({"sleep", "60"});
  sleeper.start();
  EXPECT_EQ(sleeper.poll(), std::nullopt);
  sleeper.signal(SIGTERM);
  EXPECT_EQ(wait_for(sleeper), 128 + SIGTERM);
  EXPECT_EQ(sleeper.poll(), 128 + SIGTERM);
}

TEST(Command, ExplainsAFailedExec) {
  testing::internal::CaptureStderr();
  EXPECT_EQ(run({"spillway-no-such-program"}), 127);
  EXPECT_EQ(run({"/dev/null"}), 126);
  EXPECT_EQ(testing::internal::GetCapturedStderr(),
            "spillway: cannot run 'spillway-no-such-program': No such file or directory; "
            "check its spelling and PATH\n"
            "spillway: cannot run '/dev/null': Permission denied; "
            "check that it is an executable file\n");
}

TEST(Command, AHeldChildEndsWithTheObject) {
  const pid_t pid = Command({"sleep", "60"}).pid();
  EXPECT_EQ(::waitpid(pid, nullptr, WNOHANG), -1);
}

TEST(Command, AHeldChildEndsWithTheAgentAndNeverRuns) {
  EXPECT_EQ(output_after_agent_is_killed([](Command&) {}), "");
}

TEST(Command, AStartedChildSurvivesTheAgent) {
  EXPECT_EQ(output_after_agent_is_killed([](Command& command) { command.start(); }), "survived");
}

TEST(Command, NeitherReadsNorWritesBeforeItsProgramRuns) {
  Command command({"spillway-no-such-program"});
  command.start();
  siginfo_t ignored{};
  ::waitid(P_PID, static_cast<id_t>(command.pid()), &ignored, WEXITED | WNOWAIT);
  std::string io;
  std::getline(std::ifstream("/proc/" + std::to_string(command.pid()) + "/io"), io, '\0');
  if (io.empty()) GTEST_SKIP() << "this kernel or user cannot read an ended child's I/O counts";
  EXPECT_THAT(io, HasSubstr("syscr: 0\nsyscw: 0\n"));
}

TEST(Command, KeepsTheAgentsOwnDescriptorsFromTheChild) {
  const Descriptor own(::dup(STDERR_FILENO));
  EXPECT_EQ(run({"test", "-e", "/proc/self/fd/" + std::to_string(own.get())}), 1);
  EXPECT_EQ(run({"test", "-e", "/proc/self/fd/2"}), 0);
}

TEST(Command, KeepsTheAgentsOwnSignalSettingsFromTheChild) {
  const std::vector<std::string> show{"grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"};
  const std::string original = output_of(show);
  ASSERT_THAT(original, HasSubstr("SigIgn"));

  sigset_t added;
  sigset_t previous;
  ::sigemptyset(&added);
  ::sigaddset(&added, SIGTERM);
  ::pthread_sigmask(SIG_BLOCK, &added, &previous);
  const auto handler = std::signal(SIGUSR1, SIG_IGN);
  EXPECT_EQ(output_of(show), original);
  std::signal(SIGUSR1, handler);
  ::pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

TEST(Command, GetsTheStatusEvenIfSigchldWasIgnored) {
  std::signal(SIGCHLD, SIG_IGN);
  EXPECT_EQ(run({"sh", "-c", "exit 3"}), 3);
}

}  // namespace
}  // namespace spillway
