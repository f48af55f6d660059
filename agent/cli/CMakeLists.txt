add_executable(spillway main.cpp commands.cpp)
target_link_libraries(spillway PRIVATE spillway_loop spillway_options)
