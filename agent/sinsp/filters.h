#pragma once

#include <memory>
#include <vector>

#include "config/settings.h"

class filter_check_list;
class sinsp;
class sinsp_filter;
class sinsp_threadinfo;

namespace spillway {

// Compiles Falco's filter language. Throws SettingsError, which names the filter's origin.
class FilterCompiler {
 public:
  explicit FilterCompiler(sinsp& inspector);
  ~FilterCompiler();

  // Refuses the fields that describe a call rather than its process.
  std::shared_ptr<sinsp_filter> compile_for_processes(const FilterText& text);

  bool matches(sinsp_filter& filter, sinsp_threadinfo& thread) const;

 private:
  sinsp& inspector_;
  std::unique_ptr<filter_check_list> fields_;
};

class Priorities {
 public:
  Priorities() = default;
  Priorities(FilterCompiler& compiler, const std::vector<PriorityRule>& rules);

  // The first rule that matches, or 1.
  double of(sinsp_threadinfo& thread) const;

 private:
  FilterCompiler* compiler_ = nullptr;
  std::vector<std::pair<std::shared_ptr<sinsp_filter>, double>> rules_;
};

}  // namespace spillway
