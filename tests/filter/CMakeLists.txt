spillway_test(filter
  SOURCES ls_filter_property_test.cpp ls_filter_test.cpp protected_syscalls_test.cpp
          tables_test.cpp
  USES spillway_filter)
target_compile_definitions(filter_test PRIVATE
  BUILD_LIBS_SCRIPT="${PROJECT_SOURCE_DIR}/scripts/build-libs.sh")
