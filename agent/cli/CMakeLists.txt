add_executable(spillway main.cpp commands.cpp)
target_link_libraries(spillway PRIVATE spillway_client spillway_loop spillway_top spillway_options)
