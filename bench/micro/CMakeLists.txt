find_package(benchmark REQUIRED)

add_executable(microbench EXCLUDE_FROM_ALL microbench.cpp trail_bench.cpp)
target_link_libraries(microbench PRIVATE spillway_loop spillway_options benchmark::benchmark_main)
