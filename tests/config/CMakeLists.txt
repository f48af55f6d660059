spillway_test(config SOURCES audit_keys_test.cpp dragent_test.cpp file_test.cpp loader_test.cpp
  USES spillway_config spillway_policies)
target_compile_definitions(config_test PRIVATE SPILLWAY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
