find_package(ZLIB REQUIRED)

spillway_library(capture
  SOURCES crash_guard.cpp event_check.cpp file_kinds.cpp gunzip.cpp input.cpp reader.cpp stream.cpp
          table_checks.cpp
  USES falco::scap fmt::fmt ZLIB::ZLIB)
