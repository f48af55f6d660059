#include "config/export_keys.h"

#include <fmt/format.h>
#include <sys/un.h>

#include <algorithm>
#include <array>

#include "config/message.h"
#include "config/text.h"
#include "config/values.h"

namespace spillway {
namespace {

using namespace std::chrono_literals;
using enum SettingKey::Shape;
using enum SettingKey::Applies;
using Kind = YamlNode::Kind;
using Target = SettingKey::Target;
using Headers = decltype(OtlpSettings::headers);

constexpr std::string_view kUnix = "unix:";
constexpr std::chrono::milliseconds kShortestPeriod = 100ms;

void parse_grpc_listen(const YamlNode& node, Target to) {
  if (node.kind == Kind::kNull) return to.settings.grpc.listen.reset();
  const std::string text = parse_text(node);
  if (!lowercase(text).starts_with(kUnix)) {
    to.settings.grpc.listen =
        format_listen_address(parse_address(node, "write unix:PATH, HOST:PORT or off"));
    return;
  }
  std::string_view path = std::string_view(text).substr(kUnix.size());
  while (path.starts_with("///")) path.remove_prefix(2);
  if (path.empty()) refuse_value(node, "has no path", "write unix:PATH");
  const std::string resolved = resolve_path(path, to.directory);
  if (resolved.size() >= sizeof(sockaddr_un::sun_path)) {
    refuse_value(node, "is too long for a socket",
                 fmt::format("keep its whole path under {} bytes", sizeof(sockaddr_un::sun_path)));
  }
  to.settings.grpc.listen = std::string(kUnix) + resolved;
}

void parse_endpoint(const YamlNode& node, Target to) {
  constexpr std::string_view kForms = "write HOST:PORT, http://HOST:PORT, https://HOST:PORT or off";
  YamlNode address = node;
  std::string& text = address.text = lowercase(parse_text(node));
  if (text.find_first_of("@?") != std::string::npos) {
    refuse(node.origin, node.key + " has a user or a query", "put credentials in otlp.headers");
  }
  bool insecure = to.settings.otlp.insecure;
  if (text.starts_with("http://") || text.starts_with("https://")) {
    insecure = text.starts_with("http://");
    text.erase(0, text.find("//") + 2);
    if (text.ends_with('/')) text.pop_back();
    if (text.find('/') != std::string::npos) {
      refuse_value(node, "has a path", "OTLP over gRPC takes none, and usually uses port 4317");
    }
    if (text.ends_with(']') || text.find(':') == std::string::npos) {
      text += insecure ? ":80" : ":443";
    }
  }
  if (text.starts_with(':')) refuse_value(node, "has no host", kForms);
  const std::optional<HostPort> endpoint = parse_address(address, kForms);
  if (endpoint && endpoint->port == 0) refuse_value(node, "has port 0", "give 1 to 65535");
  to.settings.otlp.endpoint = endpoint;
  to.settings.otlp.insecure = insecure;
}

// No message quotes a value, nor an invalid name: `{name:value}` reads as one.
void parse_headers(const YamlNode& node, Target to) {
  if (node.kind != Kind::kMap && node.kind != Kind::kNull) {
    refuse(node.origin, node.key + " is not a map", "write NAME: VALUE for each header");
  }
  Headers headers;
  for (const YamlNode& header : node.children) {
    const std::string name = lowercase(header.key);
    if (!has_only(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.")) {
      refuse(header.origin, "a header's name is invalid",
             "use letters, digits, '-', '_' and '.', and put a space after the colon");
    }
    if (header.kind != Kind::kScalar || trim(header.text).empty()) {
      refuse(header.origin, "a header has no value, or several",
             "write NAME: VALUE, in quotes if the value has commas or brackets");
    }
    const auto refuse_header = [&](std::string_view cause, std::string_view remedy) {
      refuse(header.origin, fmt::format("the header {} {}", excerpt(name), cause), remedy);
    };
    if (name.starts_with("grpc-") || name == "content-type" || name == "te") {
      refuse_header("is reserved by gRPC", "remove it");
    }
    if (std::ranges::count(headers, name, &Headers::value_type::first) > 0) {
      refuse_header("is given twice", "keep one of them");
    }
    const std::string_view value = trim(header.text);
    if (!std::ranges::all_of(value, [](char letter) { return letter >= ' ' && letter <= '~'; })) {
      refuse_header("has a value that is not printable ASCII", "encode it, as in base64");
    }
    if (value == kHidden) refuse_header("has check-config's placeholder", "give its real value");
    headers.emplace_back(name, value);
  }
  to.settings.otlp.headers = std::move(headers);
}

YamlNode print_headers(const Settings& from) {
  YamlNode map{.kind = Kind::kMap};
  for (const auto& header : from.otlp.headers)
    map.children.push_back(scalar(kHidden, header.first));
  return map;
}

template <auto Section, auto File>
constexpr SettingKey tls_key(std::string_view name) {
  return {name, kScalar, kOnRestart,
          [](const YamlNode& value, Target to) {
            (to.settings.*Section).tls.*File =
                value.kind == Kind::kNull ? "" : resolve_path(parse_text(value), to.directory);
          },
          [](const Settings& from) {
            const std::string& path = (from.*Section).tls.*File;
            return path.empty() ? YamlNode{} : scalar(path);
          }};
}

template <auto Period>
constexpr SettingKey period_key(std::string_view name) {
  return {name, kScalar, kOnRestart,
          [](const YamlNode& value, Target to) {
            const std::chrono::milliseconds period = parse_duration(value);
            if (period < kShortestPeriod) {
              refuse_value(value, "is too short",
                           "give at least " + format_duration(kShortestPeriod));
            }
            to.settings.otlp.*Period = period;
          },
          [](const Settings& from) { return scalar(format_duration(from.otlp.*Period)); }};
}

constexpr std::array kKeys{
    SettingKey{"grpc.listen", kScalar, kOnRestart, parse_grpc_listen,
               [](const Settings& from) {
                 return from.grpc.listen ? scalar(*from.grpc.listen) : YamlNode{};
               }},
    tls_key<&Settings::grpc, &TlsFiles::certificate>("grpc.tls.certificate"),
    tls_key<&Settings::grpc, &TlsFiles::key>("grpc.tls.key"),
    tls_key<&Settings::grpc, &TlsFiles::ca>("grpc.tls.ca"),
    SettingKey{
        .name = "otlp.endpoint",
        .shape = kScalar,
        .applies = kOnRestart,
        .parse = parse_endpoint,
        .print =
            [](const Settings& from) { return scalar(format_listen_address(from.otlp.endpoint)); },
        .parsed_last = true},
    SettingKey{
        "otlp.insecure", kScalar, kOnRestart,
        [](const YamlNode& value, Target to) { to.settings.otlp.insecure = parse_bool(value); },
        [](const Settings& from) { return scalar(from.otlp.insecure); }},
    tls_key<&Settings::otlp, &TlsFiles::certificate>("otlp.tls.certificate"),
    tls_key<&Settings::otlp, &TlsFiles::key>("otlp.tls.key"),
    tls_key<&Settings::otlp, &TlsFiles::ca>("otlp.tls.ca"),
    SettingKey{"otlp.headers", kSecrets, kOnRestart, parse_headers, print_headers},
    period_key<&OtlpSettings::interval>("otlp.interval"),
    period_key<&OtlpSettings::timeout>("otlp.timeout"),
};

}  // namespace

std::span<const SettingKey> export_keys() { return kKeys; }

}  // namespace spillway
