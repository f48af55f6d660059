add_subdirectory(workload)
add_subdirectory(micro)
