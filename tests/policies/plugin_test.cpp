#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "policies/registry.h"

namespace spillway {
namespace {

namespace fs = std::filesystem;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

// Plugins are copied to a private folder, since the build's may be writable by a group.
class Plugin : public ::testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { fs::remove_all(folder_); }

  std::string install(const fs::path& built) const {
    const fs::path copy = folder_ / built.filename();
    fs::copy_file(built, copy);
    fs::permissions(copy, fs::perms::owner_all);
    return copy;
  }
  std::string bad(const std::string& fault) const {
    return install(SPILLWAY_BAD_PLUGINS "/bad_" + fault + ".so");
  }
  static void expect_refusal(const std::string& path, const char* cause) {
    EXPECT_THAT([&] { make_policy(path); }, ThrowsMessage<std::invalid_argument>(HasSubstr(cause)));
  }

  std::string folder_ = fs::temp_directory_path() / "plugin-XXXXXX";
  std::vector<ProcessDemand> demands_{{1, 1e6}, {2, 1e4}, {3, 4}, {4, 0}};
  SheddingPlan plan_;
};

TEST_F(Plugin, TheExampleSharesByTheSquareRootOfDemand) {
  const auto policy = make_policy(install(SPILLWAY_EXAMPLE_PLUGIN));
  policy->on_fallback = [](std::string_view reason) { ADD_FAILURE() << reason; };
  policy->plan(11'004, demands_, plan_);
  EXPECT_THAT(plan_.drop_probabilities,
              ElementsAre(DoubleNear(0.99, 1e-9), DoubleNear(0.9, 1e-9), 0, 0));
  for (const double budget : {0.0, 1e-3, 1.0, 1e6, 1e9}) {
    policy->plan(budget, {}, plan_);
    policy->plan(budget, demands_, plan_);
  }
  EXPECT_THAT(plan_.drop_probabilities, ElementsAre(0, 0, 0, 0));
}

TEST_F(Plugin, ABadPlanFallsBackToFairForGoodAndSaysSoOnce) {
  SheddingPlan fair;
  make_policy("fair")->plan(1000, demands_, fair);
  for (const auto& [fault, cause] : {std::pair{"nan", "probability nan"},
                                     {"unset", "probability nan"},
                                     {"above", "probability 1.5"},
                                     {"below", "probability -0.5"},
                                     {"overspend", "overspent"},
                                     {"level", "water level inf"},
                                     {"error", "the error 7"}}) {
    const auto policy = make_policy(bad(fault));
    std::vector<std::string> reasons;
    policy->on_fallback = [&](std::string_view reason) { reasons.emplace_back(reason); };
    policy->plan(1000, demands_, plan_);
    EXPECT_THAT(plan_.drop_probabilities, ElementsAre(1, 1, 1, 1)) << fault;
    for (int tick = 0; tick < 3; ++tick) {
      policy->plan(1000, demands_, plan_);
      EXPECT_EQ(plan_.drop_probabilities, fair.drop_probabilities) << fault;
      EXPECT_EQ(plan_.water_level, fair.water_level) << fault;
    }
    EXPECT_THAT(reasons, ElementsAre(HasSubstr(cause)));
  }
}

TEST_F(Plugin, WhatIsNoPluginIsRefusedWithItsCause) {
  expect_refusal(folder_ + "/missing.so", "No such file");
  expect_refusal(folder_, "not a file");
  std::ofstream(folder_ + "/text.so") << "text";
  fs::permissions(folder_ + "/text.so", fs::perms::owner_all);
  expect_refusal(folder_ + "/text.so", "-shared");
  expect_refusal(bad("symbol"), "no symbol spillway_policy_entry");
  expect_refusal(bad("version"), "version 2, and the agent has 1");
  expect_refusal(bad("null"), "no plan function");
  expect_refusal(bad("create"), "returned 3");
}

TEST_F(Plugin, WhatOthersCanReplaceIsRefused) {
  const std::string inner = folder_ + "/inner";
  const std::string file = inner + "/policy.so";
  fs::create_directory(inner);
  fs::permissions(inner, fs::perms::owner_all);
  fs::rename(install(SPILLWAY_EXAMPLE_PLUGIN), file);
  for (const std::string& path : {file, inner, folder_}) {
    fs::permissions(path, fs::perms::others_write, fs::perm_options::add);
    expect_refusal(file, (fs::canonical(path).string() + " is writable by others").c_str());
    fs::permissions(path, fs::perms::owner_all);
    EXPECT_NE(make_policy(file), nullptr);
  }
}

}  // namespace
}  // namespace spillway
