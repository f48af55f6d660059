spillway_test(loadmanager
  SOURCES audit_allowance_test.cpp load_manager_test.cpp
  USES spillway_loadmanager)
