#pragma once

#include <memory>
#include <vector>

#include "config/settings.h"

class filter_check_list;
class sinsp;
class sinsp_evt;
class sinsp_filter;
class sinsp_filter_check;
class sinsp_threadinfo;

namespace spillway {

// One of Falco's fields. Where an event has no such value, it is empty or 0.
class Field {
 public:
  explicit Field(std::shared_ptr<sinsp_filter_check> check) : check_(std::move(check)) {}

  std::string_view text(sinsp_evt& event) const;  // valid until the next use
  double number(sinsp_evt& event) const;

 private:
  std::shared_ptr<sinsp_filter_check> check_;
};

// Compiles Falco's filter language. Throws SettingsError, which names the filter's origin.
class FilterCompiler {
 public:
  explicit FilterCompiler(sinsp& inspector);
  ~FilterCompiler();

  // Refuses the fields that describe a call rather than its process.
  std::shared_ptr<sinsp_filter> compile_for_processes(const FilterText& text);

  std::shared_ptr<sinsp_filter> compile_for_calls(const FilterText& text);
  Field compile_field(const FilterText& text);
  Field compile_number(const FilterText& text);

  static bool matches(sinsp_filter& filter, sinsp_evt& event);
  bool matches(sinsp_filter& filter, sinsp_threadinfo& thread) const;

 private:
  std::shared_ptr<sinsp_filter> compile(const FilterText& text, bool for_processes);
  std::shared_ptr<sinsp_filter_check> parse_field(const FilterText& text);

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
