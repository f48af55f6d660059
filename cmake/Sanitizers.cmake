# SPILLWAY_SANITIZE instruments our own code. Falco libs and generated code stay as they are.

set(SPILLWAY_SANITIZE "" CACHE STRING "address (with UBSan and libFuzzer), thread, or nothing")

if(SPILLWAY_SANITIZE STREQUAL "address")
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow)
  target_compile_options(spillway_options INTERFACE -fsanitize=fuzzer-no-link)
  # Indexes that are out of range but within an allocation, which ASan cannot see.
  target_compile_definitions(spillway_options INTERFACE _GLIBCXX_ASSERTIONS)
elseif(SPILLWAY_SANITIZE STREQUAL "thread")
  set(sanitizers -fsanitize=thread)
elseif(SPILLWAY_SANITIZE)
  message(FATAL_ERROR "SPILLWAY_SANITIZE is '${SPILLWAY_SANITIZE}'; use address or thread")
else()
  return()
endif()

# Compiling is most of the cost, so only a target with the property SPILLWAY_OPTIMISED is optimised.
target_compile_options(spillway_options INTERFACE ${sanitizers} -fno-sanitize-recover=all
                       $<IF:$<BOOL:$<TARGET_PROPERTY:SPILLWAY_OPTIMISED>>,-O1,-O0>
                       -gline-tables-only -fno-omit-frame-pointer)
target_link_options(spillway_options INTERFACE ${sanitizers})
