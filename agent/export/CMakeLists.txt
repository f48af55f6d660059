find_package(nlohmann_json REQUIRED)
pkg_check_modules(crypt REQUIRED IMPORTED_TARGET GLOBAL libcrypt)
pkg_check_modules(microhttpd REQUIRED IMPORTED_TARGET GLOBAL libmicrohttpd)
pkg_check_modules(prometheus_core REQUIRED IMPORTED_TARGET GLOBAL prometheus-cpp-core)

spillway_library(export
  SOURCES basic_auth.cpp http_server.cpp metrics.cpp summary.cpp table.cpp text_format.cpp warmup.cpp
  USES spillway_config spillway_system fmt::fmt nlohmann_json::nlohmann_json
       PkgConfig::microhttpd PkgConfig::prometheus_core PkgConfig::crypt)
