find_program(BPFTOOL bpftool PATHS /usr/sbin REQUIRED)

# An ordinary object library, so that editors and clang-tidy know how the gate is compiled.
add_library(gate_bpf OBJECT bpf/gate.bpf.c)
set_target_properties(gate_bpf PROPERTIES POSITION_INDEPENDENT_CODE OFF)
target_include_directories(gate_bpf PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(gate_bpf SYSTEM PRIVATE ${FALCO_PREFIX}/include)
target_compile_definitions(gate_bpf PRIVATE __TARGET_ARCH_x86)
target_compile_options(gate_bpf PRIVATE --target=bpf -mcpu=v3 -O2 -g -Wall -Werror)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
add_custom_command(
  OUTPUT ${generated}/gate.skel.h
  COMMAND ${CMAKE_COMMAND} -E make_directory ${generated}
  COMMAND ${BPFTOOL} gen object gate.o $<TARGET_OBJECTS:gate_bpf>
  COMMAND ${BPFTOOL} gen skeleton gate.o name gate_bpf > ${generated}/gate.skel.h
  DEPENDS gate_bpf $<TARGET_OBJECTS:gate_bpf>)

spillway_library(filter
  SOURCES audit_ring.cpp call.cpp engine_tap.cpp event_roles.cpp gate.cpp ledger.cpp ls_filter.cpp
          probe.cpp probe_cost.cpp protected_syscalls.cpp records.cpp scope.cpp syscalls.cpp
          ${generated}/gate.skel.h
  USES falco::scap fmt::fmt)
target_include_directories(spillway_filter SYSTEM PRIVATE ${generated})
