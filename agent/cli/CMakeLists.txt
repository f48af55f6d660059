find_package(nlohmann_json REQUIRED)

spillway_library(audit_text
  SOURCES audit_text.cpp head_file.cpp
  USES spillway_audit_proto spillway_system nlohmann_json::nlohmann_json)

add_executable(spillway main.cpp audit_commands.cpp commands.cpp)
target_link_libraries(spillway PRIVATE spillway_audit spillway_audit_text spillway_client
                      spillway_loop spillway_top spillway_options)
