#include "config/web_security.h"

#include <fmt/format.h>

#include "config/message.h"
#include "config/text.h"
#include "config/values.h"

namespace spillway {
namespace {

using Kind = YamlNode::Kind;

// $2y$COST$, then the salt and the digest.
bool is_bcrypt(std::string_view hash) {
  constexpr std::size_t kLength = 60;
  constexpr std::string_view kBase64 =
      "./ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
  if (hash.size() != kLength) return false;
  const std::string_view cost = hash.substr(4, 2);
  return (hash.starts_with("$2a$") || hash.starts_with("$2b$") || hash.starts_with("$2y$")) &&
         has_only(cost, "0123456789") && cost >= "04" && cost <= "31" && hash[6] == '$' &&
         has_only(hash.substr(7), kBase64);
}

bool restates_default(const YamlNode& member) {
  return (member.key == "client_auth_type" && member.text == "NoClientCert") ||
         (member.key == "min_version" && member.text == "TLS12") ||
         (member.key == "max_version" && member.text == "TLS13");
}

}  // namespace

TlsFiles parse_tls_server_config(const YamlNode& node, std::string_view directory) {
  TlsFiles files;
  for (const YamlNode& member : node.children) {
    if (member.key == "cert_file") {
      files.certificate = resolve_path(parse_text(member), directory);
    } else if (member.key == "key_file") {
      files.key = resolve_path(parse_text(member), directory);
    } else if (!restates_default(member)) {
      refuse(member.origin,
             fmt::format("tls_server_config's {} is not supported", excerpt(member.key)),
             "remove it, or put a proxy that supports it in front of the agent");
    }
  }
  if (files.certificate.empty() || files.key.empty()) {
    refuse(node.origin, "tls_server_config needs cert_file and key_file",
           "indent both under it, or remove it to serve without TLS");
  }
  return files;
}

decltype(WebSecurity::users) parse_basic_auth_users(const YamlNode& node) {
  if (node.kind != Kind::kMap || node.children.empty()) {
    refuse(node.origin, "basic_auth_users names no user",
           "indent NAME: BCRYPT_HASH under it, or remove it to serve without a password");
  }
  decltype(WebSecurity::users) users;
  for (const YamlNode& user : node.children) {
    if (trim(user.text) == kHidden) {
      refuse(user.origin, "a user has check-config's placeholder", "give the real hash");
    }
    // Neither half is quoted: it may be a password.
    if (!is_bcrypt(trim(user.text)) || user.key.find(':') != std::string::npos) {
      refuse(user.origin, "a user is not written as NAME: BCRYPT_HASH",
             "make the hash with 'htpasswd -nB NAME'");
    }
    users.emplace_back(user.key, trim(user.text));
  }
  return users;
}

void print_web_security(const WebSecurity& web, YamlNode& map) {
  if (!web.tls.certificate.empty()) {
    map.children.push_back(
        {.kind = Kind::kMap,
         .key = "tls_server_config",
         .children = {scalar(web.tls.certificate, "cert_file"), scalar(web.tls.key, "key_file")}});
  }
  if (web.users.empty()) return;
  YamlNode users{.kind = Kind::kMap, .key = "basic_auth_users"};
  for (const auto& user : web.users) users.children.push_back(scalar(kHidden, user.first));
  map.children.push_back(std::move(users));
}

}  // namespace spillway
