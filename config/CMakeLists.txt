find_package(yaml-cpp REQUIRED)

spillway_library(config
  SOURCES audit_keys.cpp custom_metrics.cpp dragent.cpp dragent_filters.cpp dragent_keys.cpp
          export_keys.cpp host_keys.cpp loader.cpp message.cpp schema.cpp
          syntax_remedy.cpp text.cpp values.cpp web_security.cpp yaml_tree.cpp
  USES fmt::fmt yaml-cpp)
