# spillway_fuzzer(NAME USES target...) makes NAME_fuzzer of NAME_fuzzer.cpp, with the seeds in
# seeds/NAME/. Without libFuzzer it is only declared, so that clang-tidy knows its flags.
function(spillway_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES")
  if(SPILLWAY_SANITIZE STREQUAL "address")
    add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
    set_target_properties(${name}_fuzzer PROPERTIES
                          RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzz)
  else()
    add_library(${name}_fuzzer OBJECT EXCLUDE_FROM_ALL ${name}_fuzzer.cpp)
  endif()
  target_link_libraries(${name}_fuzzer PRIVATE ${arg_USES} spillway_options)
endfunction()

spillway_fuzzer(capture USES spillway_capture)
spillway_fuzzer(events USES spillway_filter)
spillway_fuzzer(settings USES spillway_config spillway_system)
spillway_fuzzer(text USES spillway_config spillway_export spillway_sinsp)
spillway_fuzzer(trail USES spillway_audit)
target_compile_definitions(trail_fuzzer PRIVATE
                           SPILLWAY_GOLDEN_DIR="${PROJECT_SOURCE_DIR}/tests/audit/golden")

# Unoptimised, the one would leave its fuzzer too few runs, and the other's tests take minutes.
set_target_properties(spillway_config spillway_analyzer PROPERTIES SPILLWAY_OPTIMISED ON)
