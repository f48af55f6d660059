find_package(OpenSSL REQUIRED)
pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium)

spillway_library(audit
  SOURCES challenge.cpp crypto.cpp directory.cpp file.cpp file_appender.cpp file_scanner.cpp
          format.cpp key_file.cpp key_tree.cpp private_key.cpp reader.cpp records.cpp
          remembered_heads.cpp responder.cpp resume.cpp retention.cpp writer.cpp
  USES spillway_audit_proto fmt::fmt OpenSSL::Crypto PkgConfig::sodium)
