#include "agent/system/tls_files.h"

#include <fmt/core.h>
#include <openssl/pem.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <string_view>
#include <system_error>

namespace spillway {
namespace {

constexpr std::size_t kMaxFileBytes = 4 << 20;

template <typename T, auto Free>
using Owned = std::unique_ptr<T, std::integral_constant<decltype(Free), Free>>;

[[noreturn]] void refuse(std::string_view key, const std::string& path, std::string_view problem) {
  throw SettingsError(fmt::format("{}: {} {}", key, path, problem));
}

std::string read_pem(std::string_view key, const std::string& path) {
  const Owned<std::FILE, &std::fclose> file(std::fopen(path.c_str(), "re"));
  std::string text(kMaxFileBytes, '\0');
  if (file) text.resize(std::fread(text.data(), 1, text.size(), file.get()));
  if (!file || std::ferror(file.get()) != 0) {
    const std::string cause = std::generic_category().message(errno);
    refuse(key, path, fmt::format("cannot be read: {}; check the path and its permissions", cause));
  }
  if (text.size() == kMaxFileBytes) refuse(key, path, "is too large; give a PEM file under 4 MiB");
  text.shrink_to_fit();
  return text;
}

// Without this, OpenSSL would prompt on the terminal.
int no_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

Owned<BIO, &BIO_free> reader_of(const std::string& text) {
  return Owned<BIO, &BIO_free>(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
}

Owned<X509, &X509_free> parse_certificate(std::string_view key, const std::string& path,
                                          const std::string& text) {
  Owned<X509, &X509_free> certificate(
      PEM_read_bio_X509(reader_of(text).get(), nullptr, no_passphrase, nullptr));
  if (!certificate) refuse(key, path, "holds no certificate; give one in PEM format");
  return certificate;
}

}  // namespace

TlsPems read_tls(const TlsFiles& files, const std::string& prefix) {
  TlsPems pems;
  if (!files.ca.empty()) {
    pems.ca = read_pem(prefix + "ca", files.ca);
    parse_certificate(prefix + "ca", files.ca, pems.ca);
  }
  if (files.certificate.empty() != files.key.empty()) {
    throw SettingsError(
        fmt::format("{0}certificate and {0}key go together; give both or neither", prefix));
  }
  if (files.certificate.empty()) return pems;

  pems.certificate = read_pem(prefix + "certificate", files.certificate);
  pems.key = read_pem(prefix + "key", files.key);
  const auto certificate =
      parse_certificate(prefix + "certificate", files.certificate, pems.certificate);
  const Owned<EVP_PKEY, &EVP_PKEY_free> key(
      PEM_read_bio_PrivateKey(reader_of(pems.key).get(), nullptr, no_passphrase, nullptr));
  if (!key)
    refuse(prefix + "key", files.key,
           "holds no private key; give an unencrypted one in PEM format");
  if (X509_check_private_key(certificate.get(), key.get()) != 1) {
    refuse(prefix + "key", files.key,
           fmt::format("does not match {}; give that certificate's own key", files.certificate));
  }
  return pems;
}

}  // namespace spillway
