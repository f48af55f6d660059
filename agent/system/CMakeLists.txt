find_package(OpenSSL REQUIRED)

spillway_library(system
  SOURCES capabilities.cpp cgroup_path.cpp command.cpp cpu_quota.cpp file_watcher.cpp files.cpp
          requirements.cpp scheduling.cpp text.cpp tls_files.cpp usage.cpp user.cpp
  USES cap fmt::fmt OpenSSL::Crypto)
