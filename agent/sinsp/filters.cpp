#include "agent/sinsp/filters.h"

#include <fmt/core.h>
#include <libsinsp/filter/parser.h>
#include <libsinsp/filter_check_list.h>
#include <libsinsp/sinsp.h>

#include <array>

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
  if (field.starts_with("proc.env") || field.starts_with("proc.aenv")) {
    refuse(text, fmt::format("{} needs the environment, which Spillway never reads", field));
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
  try {
    const std::unique_ptr<ast::expr> tree = libsinsp::filter::parser(text.expression).parse();
    FieldNames fields;
    tree->accept(&fields);
    for (const std::string& field : fields.names) {
      check_is_collected(text, field);
      check_describes_process(text, field);
    }
    const auto factory = std::make_shared<sinsp_filter_factory>(&inspector_, *fields_);
    return sinsp_filter_compiler(factory, tree.get()).compile();
  } catch (const sinsp_exception& error) {
    refuse(text, fmt::format("{}; write a Falco filter, such as proc.name = nginx", error.what()));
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
  try {
    return filter.run(&event);
  } catch (const sinsp_exception&) {
    return false;  // a field that only some events have
  }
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
