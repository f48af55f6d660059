// The CPU time of the parts that run for every call, or for every process in every tick.

#include <benchmark/benchmark.h>

#include <cmath>
#include <memory>
#include <random>
#include <vector>

#include "agent/loop/planner.h"
#include "filter/ls_filter.h"
#include "loadmanager/load_manager.h"
#include "policies/registry.h"
#include "tests/filter/fakes.h"

namespace spillway {
namespace {

// Log-uniform from 100 to 100,000 calls a second, so that the water level falls among them.
std::vector<ProcessDemand> random_demands(std::int64_t count) {
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> exponent(2, 5);
  std::vector<ProcessDemand> demands;
  for (std::int64_t pid = 1; pid <= count; ++pid) {
    demands.push_back({.pid = pid,
                       .calls_per_second = std::pow(10, exponent(random)),
                       .priority = static_cast<double>(1 + pid % 4)});
  }
  return demands;
}

// One iteration is one call: its enter event and its exit event.
void ls_filter(benchmark::State& state, bool shed) {
  constexpr std::int64_t kTid = 100;
  FakeThreads threads;
  threads.process->drop_probability = shed ? 1 : 0;
  LsFilter filter(threads, /*seed=*/1);
  Event enter(PPME_SYSCALL_READ_E, kTid, /*ns=*/1000, {kFileFd});
  Event exit(PPME_SYSCALL_READ_X, kTid, /*ns=*/2000, {64});

  benchmark::IterationCount kept = 0;
  for ([[maybe_unused]] auto iteration : state) {
    kept += filter.admit(enter.header());
    benchmark::DoNotOptimize(filter.admit(exit.header()));
  }
  // Even at a probability of 1 the filter may keep a few, to learn what the others are like.
  if (shed ? kept > 1 + state.iterations() / 100 : kept != state.iterations()) {
    state.SkipWithError("the filter did not follow the plan");
  }
}
BENCHMARK_CAPTURE(ls_filter, kept, false);
BENCHMARK_CAPTURE(ls_filter, shed, true);

void policy(benchmark::State& state, const char* name) {
  const std::unique_ptr<Policy> chosen = make_policy(name);
  const std::vector<ProcessDemand> demands = random_demands(state.range(0));
  const double budget_calls_per_second = 1000 * static_cast<double>(demands.size());
  SheddingPlan plan;
  for ([[maybe_unused]] auto iteration : state) {
    chosen->plan(budget_calls_per_second, demands, plan);
    benchmark::DoNotOptimize(plan);
  }
}
BENCHMARK_CAPTURE(policy, fair, "fair")->RangeMultiplier(10)->Range(10, 10'000);
BENCHMARK_CAPTURE(policy, priority, "priority")->RangeMultiplier(10)->Range(10, 10'000);

// Includes advancing each process's count, which stands in for reading it from the gate.
void control_tick(benchmark::State& state) {
  constexpr double kSecondsPerCall = 1e-6;
  LoadManager manager({.set_point_cores = 0.020, .queues = true});
  Planner planner(make_policy("fair"));
  const double seconds = manager.tick_seconds();
  const std::vector<ProcessDemand> demands = random_demands(state.range(0));
  const auto program = std::make_shared<Program>();
  std::vector<std::shared_ptr<Process>> processes;
  for (const ProcessDemand& demand : demands) {
    processes.push_back(std::make_shared<Process>());
    processes.back()->pid = demand.pid;
    processes.back()->program = program;
    planner.track(processes.back());
  }

  for ([[maybe_unused]] auto iteration : state) {
    for (std::size_t i = 0; i < processes.size(); ++i) {
      processes[i]->share.offered +=
          static_cast<std::uint64_t>(demands[i].calls_per_second * seconds);
    }
    const double kept_calls = manager.target_calls_per_second() * seconds;
    manager.observe({.seconds = seconds,
                     .cpu_seconds = kept_calls * kSecondsPerCall,
                     .serving_cpu_seconds = kept_calls * kSecondsPerCall,
                     .served_calls = kept_calls,
                     .admitted_calls = kept_calls});
    planner.measure(seconds, [](const Planner::Tracked&) {});
    planner.plan(manager.budget_calls_per_second());
  }
  if (planner.tracked().size() != processes.size()) {
    state.SkipWithError("the planner let go of processes that were making calls");
  }
}
BENCHMARK(control_tick)->RangeMultiplier(10)->Range(10, 10'000);

}  // namespace
}  // namespace spillway
