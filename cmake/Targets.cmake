# How our own libraries, programs and tests are declared.

add_library(spillway_options INTERFACE)
target_include_directories(spillway_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(spillway_options INTERFACE -Wall -Wextra -Wshadow -Werror)

# spillway_library(NAME SOURCES file... [USES target...]) declares spillway_NAME.
function(spillway_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_library(spillway_${name} STATIC ${arg_SOURCES})
  target_link_libraries(spillway_${name} PUBLIC ${arg_USES} PRIVATE spillway_options)
endfunction()

# spillway_test(NAME SOURCES file... [USES target...]) declares the GoogleTest program NAME_test.
function(spillway_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_executable(${name}_test ${arg_SOURCES})
  target_link_libraries(${name}_test PRIVATE ${arg_USES} spillway_options GTest::gmock_main)
  # Optimising GoogleTest's macros takes longer than running them.
  target_compile_options(${name}_test PRIVATE -O0)
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()
