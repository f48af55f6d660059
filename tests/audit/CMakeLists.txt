find_package(rapidcheck REQUIRED)

spillway_test(audit
  SOURCES challenge_test.cpp failure_test.cpp golden_test.cpp key_test.cpp restart_test.cpp
          rotation_test.cpp tampering_test.cpp
  USES spillway_audit rapidcheck)
set_source_files_properties(golden_test.cpp PROPERTIES
  COMPILE_DEFINITIONS SPILLWAY_GOLDEN_DIR="${CMAKE_CURRENT_SOURCE_DIR}/golden")
