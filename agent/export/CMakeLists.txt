find_package(nlohmann_json REQUIRED)
pkg_check_modules(microhttpd REQUIRED IMPORTED_TARGET GLOBAL libmicrohttpd)
pkg_check_modules(prometheus_core REQUIRED IMPORTED_TARGET GLOBAL prometheus-cpp-core)

spillway_library(export
  SOURCES http_server.cc metrics.cc summary.cc table.cc text_format.cc
  USES spillway_system fmt::fmt nlohmann_json::nlohmann_json PkgConfig::microhttpd
       PkgConfig::prometheus_core)
