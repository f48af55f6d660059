spillway_library(analyzer
  SOURCES analyzer.cpp detail.cpp program.cpp series_budget.cpp
  USES spillway_system)
