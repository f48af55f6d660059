find_package(Threads REQUIRED)

add_executable(workload main.cpp family.cpp files.cpp lifecycle.cpp meter.cpp tight.cpp writes.cpp)
target_link_libraries(workload PRIVATE spillway_options fmt::fmt Threads::Threads)

# Freestanding, so that it needs no 32-bit C library.
set(freestanding -m32 -ffreestanding -fno-stack-protector -fno-sanitize=all)
add_executable(workload32 workload32.c)
set_target_properties(workload32 PROPERTIES POSITION_INDEPENDENT_CODE OFF)
target_compile_options(workload32 PRIVATE ${freestanding} -fno-pic)
target_link_options(workload32 PRIVATE ${freestanding} -nostdlib -static)
target_link_libraries(workload32 PRIVATE spillway_options)
