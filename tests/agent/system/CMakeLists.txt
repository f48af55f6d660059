spillway_test(system
  SOURCES command_test.cpp cpu_quota_test.cpp files_test.cpp names_test.cpp scheduling_test.cpp
  USES spillway_system)
