spillway_library(system
  SOURCES cgroup_path.cc command.cc file_watcher.cc files.cc text.cc usage.cc
  USES fmt::fmt)
