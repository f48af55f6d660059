#include "config/yaml_tree.h"

#include <fmt/format.h>
#include <yaml-cpp/emitter.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <sstream>
#include <utility>

#include "config/message.h"
#include "config/syntax_remedy.h"
#include "config/text.h"

namespace spillway {
namespace {

using Kind = YamlNode::Kind;

constexpr std::string_view kMergeKey = "<<";  // only without quotes
constexpr std::size_t kMaxDepth = 32;
// Both count the tree after aliases are expanded.
constexpr std::size_t kMaxValues = 20'000;
constexpr std::size_t kMaxTextBytes = 4 * kMaxSettingsBytes;

// Builds the tree from parser events. YAML::Load would accept duplicate keys and cyclic aliases,
// and would ignore a second document.
class TreeBuilder final : public YAML::EventHandler {
 public:
  TreeBuilder(std::vector<std::string> lines, std::string_view source)
      : lines_(std::move(lines)), source_(source) {}

  YamlNode build() && {
    // yaml-cpp overlooks an unclosed quote if the text ends in a newline.
    while (!lines_.empty() && lines_.back().empty()) lines_.pop_back();
    std::istringstream stream(fmt::format("{}", fmt::join(lines_, "\n")));
    try {
      YAML::Parser parser(stream);
      while (parser.HandleNextDocument(*this)) {
      }
    } catch (const YAML::Exception& error) {
      explain(error);
    }
    forget_unused_anchors(root_);
    return std::move(root_);
  }

  void OnDocumentStart(const YAML::Mark& mark) override {
    move_to(mark);
    // The parser makes endless empty documents of a token that it cannot consume.
    if (std::exchange(document_start_, mark.pos) == mark.pos) {
      refuse(here(), "invalid YAML: stray punctuation", "remove it, or put quotes around it");
    }
    document_origin_ = here();
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add(start(Kind::kNull, mark, "", anchor));
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    YamlNode node = start(Kind::kScalar, mark, tag, anchor);
    if (!is_utf8(value)) refuse(here(), "the line is not UTF-8", "save the file as UTF-8");
    node.text = value;
    text_bytes_ += value.size();
    // yaml-cpp tags a quoted scalar with "!".
    if (!open_.empty() && !open_.back().key) open_.back().key_is_quoted = tag == "!";
    add(std::move(node));
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    move_to(mark);
    const auto target = anchored_.find(anchor);
    if (target == anchored_.end()) {
      refuse(here(), "the alias is inside its own anchor", "write the value out");
    }
    charge(target->second, open_.size());
    used_anchors_.insert(anchor);
    YamlNode copy = target->second;
    copy.anchor = 0;
    add(std::move(copy));
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value style) override {
    open_.push_back({start(Kind::kList, mark, tag, anchor), style == YAML::EmitterStyle::Flow});
  }
  void OnSequenceEnd() override { close(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    open_.push_back({start(Kind::kMap, mark, tag, anchor), style == YAML::EmitterStyle::Flow});
  }
  void OnMapEnd() override { close(); }

 private:
  // A list or map whose end is still to come.
  struct Collection {
    YamlNode node;
    bool bracketed = false;
    std::optional<YamlNode> key{};  // read, and waiting for its value
    bool key_is_quoted = false;
    std::map<std::string, std::string> key_origins{};  // of the keys so far
    std::vector<YamlNode> merged{};                    // the maps that << names
  };

  void move_to(const YAML::Mark& mark) { line_ = std::max(mark.line, 0); }
  [[nodiscard]] std::string here() const { return origin_at(source_, line_ + 1); }

  // A secret that starts with ! reads as a tag, which a message must then not quote.
  [[nodiscard]] bool in_secret() const {
    return std::ranges::any_of(open_, [](const Collection& parent) {
      if (!parent.key) return false;
      const std::string& key = parent.key->text;
      return key.ends_with("headers") || key.ends_with("basic_auth_users") || key == "customerid";
    });
  }

  void refuse_tab_indentation() const {
    if (line_ >= lines_.size() || (!open_.empty() && open_.back().bracketed)) return;
    const std::string& line = lines_[line_];
    if (line.find('\t') < line.find_first_not_of(" \t")) {
      refuse(here(), "the line is indented with a tab", "indent with spaces");
    }
  }

  [[noreturn]] void explain(const YAML::Exception& error) {
    if (error.msg == YAML::ErrorMsg::EOF_IN_SCALAR) {
      refuse(here(), "a quote on or after this line is never closed", "add the closing quote");
    }
    move_to(error.mark);
    refuse_tab_indentation();
    // The parser's message can end in a byte of the input.
    const std::string problem = error.msg.substr(0, error.msg.find(':'));
    refuse(here(), "invalid YAML: " + problem, syntax_remedy(error.msg, lines_, line_));
  }

  // Counts a node and all below it against the limits.
  void charge(const YamlNode& node, std::size_t depth) {
    if (depth > kMaxDepth) {
      refuse(here(), fmt::format("values are nested more than {} deep", kMaxDepth),
             "flatten them, or look for unclosed brackets");
    }
    text_bytes_ += node.key.size() + node.text.size();
    if (++values_ > kMaxValues || text_bytes_ > kMaxTextBytes) {
      refuse(here(),
             fmt::format("the file expands to more than {} values or {} KiB", kMaxValues,
                         kMaxTextBytes / 1024),
             "use fewer aliases or shorter lists");
    }
    for (const YamlNode& child : node.children) charge(child, depth + 1);
  }

  YamlNode start(Kind kind, const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor) {
    move_to(mark);
    if (kind == Kind::kScalar) refuse_tab_indentation();
    if (kind != Kind::kNull && open_.empty() && root_.kind != Kind::kNull) {
      refuse(document_origin_, "a second YAML document starts here",
             "remove the '---', or line this up with the keys above");
    }
    if (tag.size() > 1 && !tag.starts_with("tag:yaml.org,2002:")) {
      refuse(here(),
             fmt::format("the tag {} is not supported", in_secret() ? "here" : excerpt(tag)),
             "remove it, or put quotes around the value");
    }
    YamlNode node{.kind = kind, .origin = here(), .anchor = anchor};
    charge(node, open_.size());
    return node;
  }

  void add(YamlNode node) {
    if (node.anchor != 0) anchored_[node.anchor] = node;
    if (open_.empty()) {
      if (node.kind != Kind::kNull) root_ = std::move(node);
      return;
    }
    Collection& parent = open_.back();
    if (parent.node.kind == Kind::kList) {
      parent.node.children.push_back(std::move(node));
    } else if (parent.key) {
      node.key = std::move(parent.key->text);
      node.origin = std::move(parent.key->origin);
      parent.key.reset();
      add_member(std::move(node), parent);
    } else if (node.kind == Kind::kScalar) {
      parent.key = std::move(node);
    } else {
      refuse(node.origin, "a key is missing or is not a name", syntax_remedy("", lines_, line_));
    }
  }

  static void add_member(YamlNode member, Collection& map) {
    const auto [first, is_new] = map.key_origins.emplace(member.key, member.origin);
    if (!is_new) {
      refuse(member.origin,
             fmt::format("duplicate key {}, first set at {}", excerpt(member.key), first->second),
             "keep one of them");
    }
    if (member.key != kMergeKey || map.key_is_quoted) {
      map.node.children.push_back(std::move(member));
    } else if (member.kind == Kind::kList) {
      map.merged = std::move(member.children);
    } else {
      map.merged.push_back(std::move(member));
    }
  }

  // A map's own keys win over merged ones, and earlier merged maps over later ones.
  void close() {
    Collection done = std::move(open_.back());
    open_.pop_back();
    for (YamlNode& base : done.merged) {
      if (base.kind != Kind::kMap) {
        refuse(base.origin, "'<<' merges only maps", "give it the alias of one, as in '<<: *NAME'");
      }
      for (YamlNode& member : base.children) {
        if (done.key_origins.emplace(member.key, member.origin).second) {
          done.node.children.push_back(std::move(member));
        }
      }
    }
    add(std::move(done.node));
  }

  void forget_unused_anchors(YamlNode& node) const {
    if (!used_anchors_.contains(node.anchor)) node.anchor = 0;
    for (YamlNode& child : node.children) forget_unused_anchors(child);
  }

  std::vector<std::string> lines_;
  std::string_view source_;
  std::size_t line_ = 0;  // of the latest event, from 0
  int document_start_ = -1;
  std::string document_origin_;
  std::vector<Collection> open_;
  std::map<YAML::anchor_t, YamlNode> anchored_;
  std::set<YAML::anchor_t> used_anchors_;
  std::size_t values_ = 0;
  std::size_t text_bytes_ = 0;
  YamlNode root_;
};

void emit_text(const std::string& text, YAML::Emitter& out) {
  // Left to itself, yaml-cpp writes a carriage return or a no-break space bare.
  const bool is_ascii = std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
  // `off` is a boolean to YAML 1.1 readers.
  if (!is_ascii || text == "off" || text == kMergeKey) out << YAML::DoubleQuoted;
  out << text;
}

void emit(const YamlNode& node, YAML::Emitter& out) {
  if (node.kind == Kind::kNull) {
    out << YAML::Null;
  } else if (node.kind == Kind::kScalar) {
    emit_text(node.text, out);
  } else {
    const bool is_map = node.kind == Kind::kMap;
    if (node.children.empty()) out << YAML::Flow;
    out << (is_map ? YAML::BeginMap : YAML::BeginSeq);
    for (const YamlNode& child : node.children) {
      if (is_map) emit_text(child.key, out);
      emit(child, out);
    }
    out << (is_map ? YAML::EndMap : YAML::EndSeq);
  }
}

}  // namespace

const YamlNode* YamlNode::find(std::string_view name) const {
  for (const YamlNode& child : children) {
    if (child.key == name) return &child;
  }
  return nullptr;
}

YamlNode parse_yaml(std::string_view bytes, std::string_view source) {
  return parse_yaml(decode_lines(bytes, source), source);
}

YamlNode parse_yaml(std::vector<std::string> lines, std::string_view source) {
  return TreeBuilder(std::move(lines), source).build();
}

std::string write_yaml(const YamlNode& root) {
  YAML::Emitter out;
  emit(root, out);
  return std::string(out.c_str()) + '\n';
}

}  // namespace spillway
