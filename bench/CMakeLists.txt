add_subdirectory(workload)
