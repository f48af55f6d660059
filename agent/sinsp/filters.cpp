#include "agent/sinsp/filters.h"

#include <fmt/core.h>
#include <libsinsp/filter/parser.h>
#include <libsinsp/filter_check_list.h>
#include <libsinsp/sinsp.h>

#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "agent/system/text.h"

namespace spillway {
namespace {

namespace ast = libsinsp::filter::ast;

struct FieldNames : ast::const_base_expr_visitor {
  using ast::const_base_expr_visitor::visit;
  void visit(const ast::binary_check_expr* check) override {
    check->left->accept(this);
    check->right->accept(this);
  }
  void visit(const ast::unary_check_expr* check) override { check->left->accept(this); }
  void visit(const ast::field_transformer_expr* call) override { call->value->accept(this); }
  void visit(const ast::field_expr* field) override { names.push_back(field->field); }

  std::vector<std::string> names;
};

[[noreturn]] void refuse(const FilterText& text, std::string_view cause) {
  throw SettingsError(
      printable(fmt::format("{}: in \"{}\": {}", text.origin, text.expression, cause)));
}

void check_is_collected(const FilterText& text, std::string_view field) {
  field = field.substr(0, field.find('['));
  const auto is_argument = [&](std::string_view name) {
    return field == fmt::format("evt.arg.{}", name) || field == fmt::format("evt.rawarg.{}", name);
  };
  // Arguments by position, or all at once, may be either of the first two.
  const bool any_argument =
      field == "evt.arg" || field == "evt.rawarg" || field == "evt.args" || field == "evt.info";
  if (field.starts_with("proc.env") || field.starts_with("proc.aenv") || is_argument("env")) {
    refuse(text, fmt::format("{} needs the environment, which Spillway never reads", field));
  }
  if (field == "evt.buffer" || field.starts_with("syslog.") || is_argument("data") ||
      any_argument) {
    refuse(text, fmt::format("{} needs payloads, which Spillway never reads", field));
  }
  if (field.starts_with("fd.") && field.ends_with("ip.name")) {
    refuse(text, fmt::format("{} needs DNS, which Spillway never asks; use the address", field));
  }
}

enum class Number : std::uint8_t { kNone, kSigned, kUnsigned, kReal };

Number number_kind(ppm_param_type type) {
  switch (type) {
    case PT_INT8:
    case PT_INT16:
    case PT_INT32:
    case PT_INT64:
    case PT_ERRNO:
      return Number::kSigned;
    case PT_UINT8:
    case PT_UINT16:
    case PT_UINT32:
    case PT_UINT64:
    case PT_RELTIME:
      return Number::kUnsigned;
    case PT_DOUBLE:
      return Number::kReal;
    default:
      return Number::kNone;
  }
}

void check_describes_process(const FilterText& text, std::string_view field) {
  constexpr std::array kClasses{"proc.", "thread.", "user.", "group.", "container.", "k8s."};
  if (std::ranges::any_of(kClasses, [&](const char* name) { return field.starts_with(name); })) {
    return;
  }
  refuse(text,
         fmt::format("{} is not a field of a process; use proc.*, user.*, container.* or k8s.*",
                     field));
}

}  // namespace

FilterCompiler::FilterCompiler(sinsp& inspector)
    : inspector_(inspector), fields_(std::make_unique<sinsp_filter_check_list>()) {}

FilterCompiler::~FilterCompiler() = default;

std::shared_ptr<sinsp_filter> FilterCompiler::compile_for_processes(const FilterText& text) {
  return compile(text, true);
}

std::shared_ptr<sinsp_filter> FilterCompiler::compile_for_calls(const FilterText& text) {
  return compile(text, false);
}

std::shared_ptr<sinsp_filter> FilterCompiler::compile(const FilterText& text, bool for_processes) {
  try {
    const std::unique_ptr<ast::expr> tree = libsinsp::filter::parser(text.expression).parse();
    FieldNames fields;
    tree->accept(&fields);
    for (const std::string& field : fields.names) {
      check_is_collected(text, field);
      if (for_processes) check_describes_process(text, field);
    }
    const auto factory = std::make_shared<sinsp_filter_factory>(&inspector_, *fields_);
    return sinsp_filter_compiler(factory, tree.get()).compile();
  } catch (const sinsp_exception& error) {
    refuse(text, fmt::format("{}; write a Falco filter, such as proc.name = nginx", error.what()));
  }
}

std::shared_ptr<sinsp_filter_check> FilterCompiler::parse_field(const FilterText& text) {
  const std::string& name = text.expression;
  check_is_collected(text, name);
  try {
    std::shared_ptr<sinsp_filter_check> check =
        fields_->new_filter_check_from_fldname(name, &inspector_, true);
    if (check && std::cmp_equal(check->parse_field_name(name, true, false), name.size()))
      return check;
  } catch (const sinsp_exception& error) {
    refuse(text, error.what());
  }
  refuse(text, "there is no such field; name one of Falco's, such as proc.name");
}

Field FilterCompiler::compile_field(const FilterText& text) { return Field(parse_field(text)); }

Field FilterCompiler::compile_number(const FilterText& text) {
  const std::shared_ptr<sinsp_filter_check> check = parse_field(text);
  if (number_kind(check->get_field_info()->m_type) != Number::kNone) return Field(check);
  refuse(text, "this field is not a number; sum one such as evt.rawres or evt.latency");
}

std::string_view Field::text(sinsp_evt& event) const {
  try {
    // tostring would strip a name of every byte that is not printable ASCII.
    const filtercheck_field_info& field = *check_->get_transformed_field_info();
    if (field.m_type == PT_CHARBUF && (field.m_flags & EPF_IS_LIST) == 0) {
      std::vector<extract_value_t>& values = check_->m_extracted_values;
      values.clear();
      if (!check_->extract(&event, values, /*sanitize_strings=*/false) || values.empty()) return "";
      return reinterpret_cast<const char*>(values[0].ptr);
    }
    const char* value = check_->tostring(&event);
    return value ? value : "";
  } catch (const sinsp_exception&) {
    return "";
  }
}

double Field::number(sinsp_evt& event) const {
  std::vector<extract_value_t>& values = check_->m_extracted_values;
  values.clear();
  try {
    if (!check_->extract(&event, values) || values.empty()) return 0;
  } catch (const sinsp_exception&) {
    return 0;
  }
  std::uint64_t bits = 0;
  const std::size_t bytes = std::clamp<std::size_t>(values[0].len, 1, sizeof(bits));
  std::memcpy(&bits, values[0].ptr, bytes);
  const Number kind = number_kind(check_->get_field_info()->m_type);
  if (kind == Number::kReal) return std::bit_cast<double>(bits);
  if (kind == Number::kUnsigned) return static_cast<double>(bits);
  const std::size_t unused_bits = 8 * (sizeof(bits) - bytes);
  return static_cast<double>(static_cast<std::int64_t>(bits << unused_bits) >> unused_bits);
}

bool FilterCompiler::matches(sinsp_filter& filter, sinsp_evt& event) {
  try {
    return filter.run(&event);
  } catch (const sinsp_exception&) {
    return false;  // a field that only some events have
  }
}

// Filters run on events, so this makes one up that says nothing but who made it.
bool FilterCompiler::matches(sinsp_filter& filter, sinsp_threadinfo& thread) const {
  scap_evt header{};
  header.ts = inspector_.get_lastevent_ts();
  header.tid = thread.m_tid;
  header.len = sizeof(header);
  header.type = PPME_SCAPEVENT_X;
  sinsp_evt event(&inspector_);
  event.init(reinterpret_cast<std::uint8_t*>(&header), 0);
  event.set_tinfo(&thread);
  return matches(filter, event);
}

Priorities::Priorities(FilterCompiler& compiler, const std::vector<PriorityRule>& rules)
    : compiler_(&compiler) {
  rules_.reserve(rules.size());
  for (const PriorityRule& rule : rules) {
    rules_.emplace_back(compiler.compile_for_processes(rule.when), rule.priority);
  }
}

double Priorities::of(sinsp_threadinfo& thread) const {
  for (const auto& [filter, priority] : rules_) {
    if (compiler_->matches(*filter, thread)) return priority;
  }
  return 1;
}

}  // namespace spillway
