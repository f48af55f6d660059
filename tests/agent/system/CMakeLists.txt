spillway_test(system
  SOURCES command_test.cc files_test.cc names_test.cc
  USES spillway_system)
