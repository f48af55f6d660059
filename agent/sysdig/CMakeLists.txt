spillway_library(sysdig
  SOURCES machine.cpp report_filter.cpp sysdig_metrics.cpp
  USES spillway_analyzer spillway_export)
