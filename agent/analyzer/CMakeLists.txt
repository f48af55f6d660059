spillway_library(analyzer
  SOURCES analyzer.cpp custom_metric.cpp detail.cpp program.cpp series_budget.cpp
  USES spillway_system)
