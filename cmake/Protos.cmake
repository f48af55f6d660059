find_program(PROTOC protoc REQUIRED)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)

# spillway_protos(NAME ROOT dir [MESSAGES file...] [SERVICES file...]) declares spillway_NAME from
# .proto files given relative to ROOT. Its headers are included by the same relative paths.
function(spillway_protos name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "ROOT" "MESSAGES;SERVICES")
  set(out ${CMAKE_CURRENT_BINARY_DIR}/generated)
  set(sources)
  foreach(proto IN LISTS arg_MESSAGES arg_SERVICES)
    string(REGEX REPLACE "\\.proto$" "" stem ${out}/${proto})
    set(outputs ${stem}.pb.cc ${stem}.pb.h)
    set(flags --cpp_out=${out})
    if(proto IN_LIST arg_SERVICES)
      list(APPEND outputs ${stem}.grpc.pb.cc ${stem}.grpc.pb.h)
      list(APPEND flags --grpc_out=${out} --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN})
    endif()
    add_custom_command(OUTPUT ${outputs} DEPENDS ${arg_ROOT}/${proto}
                       COMMAND ${CMAKE_COMMAND} -E make_directory ${out}
                       COMMAND ${PROTOC} -I ${arg_ROOT} ${flags} ${arg_ROOT}/${proto})
    list(APPEND sources ${outputs})
  endforeach()
  add_library(spillway_${name} STATIC ${sources})
  # Relative, so that ccache can share the objects between build folders.
  cmake_path(RELATIVE_PATH out BASE_DIRECTORY ${PROJECT_BINARY_DIR} OUTPUT_VARIABLE relative_out)
  target_compile_options(spillway_${name} PUBLIC "SHELL:-isystem ${relative_out}")
  target_link_libraries(spillway_${name} PUBLIC grpc++ grpc gpr protobuf absl_synchronization)
endfunction()
