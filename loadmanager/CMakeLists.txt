spillway_library(loadmanager SOURCES load_manager.cpp timeslice.cpp)
