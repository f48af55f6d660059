spillway_library(loadmanager SOURCES audit_allowance.cpp load_manager.cpp timeslice.cpp)
