#include "agent/api/transport.h"

#include <grpc/support/log.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <spdlog/spdlog.h>
#include <sys/un.h>

#include <charconv>
#include <fstream>
#include <memory>
#include <sstream>
#include <system_error>

#include "agent/system/text.h"

namespace spillway {
namespace {

constexpr std::string_view kUnixPrefix = "unix:";

std::string read_pem(const std::string& path, std::string_view role) {
  if (path.empty()) return {};
  const std::ifstream file(path);
  if (!file) {
    throw SettingsError(fmt::format("cannot read the TLS {} {}: {}; give a readable PEM file", role,
                                    path, std::generic_category().message(errno)));
  }
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

void check_usable(const TlsFiles& files) {
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> owner(SSL_CTX_new(TLS_method()),
                                                                SSL_CTX_free);
  SSL_CTX* context = owner.get();
  if (context == nullptr) throw std::runtime_error("cannot start OpenSSL; check its settings");
  // Otherwise an encrypted key would prompt on the terminal.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });
  const auto require = [](bool usable, const std::string& path, std::string_view wanted) {
    ERR_clear_error();
    if (!usable) throw SettingsError(fmt::format("cannot use {}; give {} as PEM", path, wanted));
  };
  if (!files.certificate.empty()) {
    require(SSL_CTX_use_certificate_chain_file(context, files.certificate.c_str()) == 1,
            files.certificate, "a TLS certificate");
    require(SSL_CTX_use_PrivateKey_file(context, files.key.c_str(), SSL_FILETYPE_PEM) == 1 &&
                SSL_CTX_check_private_key(context) == 1,
            files.key, "the certificate's own key, unencrypted,");
  }
  if (!files.ca.empty()) {
    require(SSL_CTX_load_verify_locations(context, files.ca.c_str(), nullptr) == 1, files.ca,
            "a CA's certificate");
  }
}

}  // namespace

ApiAddress parse_api_address(const std::string& text) {
  ApiAddress address;
  if (text.starts_with(kUnixPrefix)) {
    address.path = text.substr(kUnixPrefix.size());
    if (address.path.starts_with("///")) address.path.erase(0, 2);
    constexpr std::size_t kLongest = sizeof(sockaddr_un::sun_path) - 1;
    if (!address.path.empty() && address.path.size() <= kLongest) return address;
    throw SettingsError(
        fmt::format("{} cannot name a socket; give a path of 1 to {} bytes", text, kLongest));
  }
  if (const std::size_t colon = text.rfind(':'); colon != std::string::npos && colon > 0) {
    std::string& host = address.tcp.host = text.substr(0, colon);
    if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
    const char* end = text.data() + text.size();
    const auto parsed = std::from_chars(text.data() + colon + 1, end, address.tcp.port);
    if (parsed.ec == std::errc() && parsed.ptr == end) return address;
  }
  throw SettingsError(fmt::format("'{}' is not an address; write unix:PATH or HOST:PORT", text));
}

TlsPems read_tls(const TlsFiles& files) {
  if (files.certificate.empty() != files.key.empty()) {
    throw SettingsError("a TLS certificate and its key go together; give both");
  }
  TlsPems pems{read_pem(files.certificate, "certificate"), read_pem(files.key, "key"),
               read_pem(files.ca, "CA")};
  check_usable(files);
  return pems;
}

void adopt_grpc_log() {
  gpr_set_log_function([](gpr_log_func_args* line) {
    if (spdlog::should_log(spdlog::level::debug)) {
      spdlog::debug("gRPC: {}", printable(line->message));
    }
  });
}

}  // namespace spillway
