find_package(yaml-cpp REQUIRED)

spillway_library(config
  SOURCES custom_metrics.cpp export_keys.cpp loader.cpp message.cpp schema.cpp
          syntax_remedy.cpp text.cpp values.cpp yaml_tree.cpp
  USES fmt::fmt yaml-cpp)
