spillway_library(sysdig
  SOURCES machine.cpp report_filter.cpp sysdig_metrics.cpp
  USES spillway_export)
