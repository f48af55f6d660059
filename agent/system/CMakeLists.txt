spillway_library(system
  SOURCES cgroup_path.cpp command.cpp file_watcher.cpp files.cpp scheduling.cpp text.cpp usage.cpp
  USES fmt::fmt)
