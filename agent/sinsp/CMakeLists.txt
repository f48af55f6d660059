spillway_library(sinsp
  SOURCES announcements.cpp call_watcher.cpp capture_feed.cpp container_records.cpp descriptors.cpp
          filters.cpp inspector.cpp thread_table.cpp
  USES spillway_analyzer spillway_capture spillway_filter spillway_system spillway_workload_names
       falco::sinsp spdlog::spdlog)
