spillway_library(workload_names SOURCES workload.cpp)
spillway_library(containers
  SOURCES engines.cpp resolver.cpp sockets.cpp
  USES spillway_config spillway_sinsp spillway_system falco::sinsp spdlog::spdlog)

# The engines' installed headers include four files that are not installed where they look: two
# that lie elsewhere, and two of template bodies, which libsinsp.a has already instantiated.
set(missing ${CMAKE_CURRENT_BINARY_DIR}/include/libsinsp)
foreach(service IN ITEMS containers images)
  file(CONFIGURE OUTPUT ${missing}/container_engine/containerd/${service}.grpc.pb.h
       CONTENT "#include <libsinsp/${service}.grpc.pb.h>\n")
endforeach()
foreach(bodies IN ITEMS async/async_key_value_source container_engine/container_async_source)
  file(CONFIGURE OUTPUT ${missing}/${bodies}.tpp CONTENT "\n")
endforeach()
target_include_directories(spillway_containers SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/include)
