find_package(OpenSSL REQUIRED)

spillway_library(system
  SOURCES cgroup_path.cpp command.cpp cpu_quota.cpp file_watcher.cpp files.cpp scheduling.cpp text.cpp
          tls_files.cpp usage.cpp
  USES fmt::fmt OpenSSL::Crypto)
