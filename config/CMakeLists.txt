find_package(yaml-cpp REQUIRED)

spillway_library(config
  SOURCES loader.cc message.cc schema.cc syntax_remedy.cc text.cc values.cc yaml_tree.cc
  USES fmt::fmt yaml-cpp)
