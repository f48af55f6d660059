#include "agent/system/cpu_quota.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace spillway {
namespace {

class CpuQuotaTest : public testing::Test {
 protected:
  ~CpuQuotaTest() override { std::filesystem::remove_all(root_); }

  void write(const std::string& path, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(root_ + path).parent_path());
    std::ofstream(root_ + path) << text;
  }

  const std::string root_ = testing::TempDir() + "cpu-quota-" + std::to_string(getpid());
};

TEST_F(CpuQuotaTest, IsTheTightestOnThePathInV2) {
  write("/proc/self/cgroup", "0::/a/b\n");
  write("/sys/fs/cgroup/a/b/cpu.max", "max 100000\n");
  EXPECT_EQ(own_cpu_quota_cores(root_), std::nullopt);
  write("/sys/fs/cgroup/a/cpu.max", "25000 100000\n");
  write("/sys/fs/cgroup/cpu.max", "50000 100000\n");
  EXPECT_EQ(own_cpu_quota_cores(root_), 0.25);
}

TEST_F(CpuQuotaTest, IsFoundAtTheMountsRootInV1) {
  write("/proc/self/cgroup", "4:cpuset:/x\n3:cpu,cpuacct:/docker/abc\n");
  write("/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  write("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(own_cpu_quota_cores(root_), std::nullopt);
  write("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(own_cpu_quota_cores(root_), 0.5);
}

}  // namespace
}  // namespace spillway
