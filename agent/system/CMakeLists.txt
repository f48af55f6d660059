spillway_library(system
  SOURCES cgroup_path.cpp command.cpp file_watcher.cpp files.cpp text.cpp usage.cpp
  USES fmt::fmt)
