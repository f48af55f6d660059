# Imports the patched Falco libs as falco::scap and falco::sinsp, building them on first use.

if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  message(FATAL_ERROR "Spillway's gate supports x86-64 only, not ${CMAKE_SYSTEM_PROCESSOR}")
endif()

file(GLOB patches CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cmake/patches/*.patch)
set(build_libs ${PROJECT_SOURCE_DIR}/scripts/build-libs.sh)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${patches} ${build_libs})
execute_process(COMMAND ${build_libs} OUTPUT_VARIABLE FALCO_PREFIX
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

file(GLOB archives ${FALCO_PREFIX}/lib/*.a)
list(JOIN archives "," archives)

add_library(falco::scap INTERFACE IMPORTED)
target_include_directories(falco::scap INTERFACE ${FALCO_PREFIX}/include
                           ${FALCO_PREFIX}/include/falcosecurity
                           ${FALCO_PREFIX}/include/falcosecurity/driver)
target_link_libraries(falco::scap INTERFACE "$<LINK_GROUP:RESCAN,${archives}>" elf z)

add_library(falco::sinsp INTERFACE IMPORTED)
target_include_directories(falco::sinsp INTERFACE /usr/include/jsoncpp)
target_link_libraries(falco::sinsp INTERFACE falco::scap jsoncpp re2 tbb curl cares grpc++ grpc gpr
                      protobuf absl_synchronization)
