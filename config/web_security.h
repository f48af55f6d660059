#pragma once

#include <string_view>

#include "config/settings.h"
#include "config/yaml_tree.h"

// Two sections of the Prometheus exporter-toolkit's format. Whatever they ask for and Spillway
// cannot do throws SettingsError: to ignore it would serve more than the operator meant to.
namespace spillway {

TlsFiles parse_tls_server_config(const YamlNode& node, std::string_view directory);
decltype(WebSecurity::users) parse_basic_auth_users(const YamlNode& node);

// Adds the sections that are set to `map`, with the hashes hidden.
void print_web_security(const WebSecurity& web, YamlNode& map);

}  // namespace spillway
