pkg_check_modules(ncursesw REQUIRED IMPORTED_TARGET GLOBAL ncursesw)

# From samples to lines of text, with neither gRPC nor a terminal.
spillway_library(top_view
  SOURCES cells.cpp chart.cpp model.cpp table.cpp view.cpp
  USES spillway_system fmt::fmt)

spillway_library(top
  SOURCES feed.cpp terminal.cpp top.cpp
  USES spillway_client spillway_top_view PkgConfig::ncursesw)
