#pragma once

#include <spillway/policy_plugin.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "policies/fair_policy.h"
#include "policies/policy.h"

namespace spillway {

// A policy in a shared library. Every plan is checked, and from the first bad one on `fair` does
// the work.
class PluginPolicy final : public Policy {
 public:
  // Throws std::invalid_argument.
  explicit PluginPolicy(std::string path);
  ~PluginPolicy() override;

  void plan(double budget_calls_per_second, std::span<const ProcessDemand> demands,
            SheddingPlan& plan) override;

 private:
  struct Unload {
    void operator()(void* library) const;
  };

  // Returns what is wrong with the plugin's plan, or nothing.
  std::string ask_plugin(double budget, std::span<const ProcessDemand> demands, SheddingPlan& plan);

  std::string path_;
  std::unique_ptr<void, Unload> library_;
  const spillway_policy* plugin_ = nullptr;
  void* state_ = nullptr;
  std::vector<spillway_demand> demands_;
  FairPolicy fair_;
  bool fell_back_ = false;
};

}  // namespace spillway
