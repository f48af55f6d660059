spillway_library(analyzer
  SOURCES analyzer.cpp container_table.cpp custom_metric.cpp detail.cpp merge.cpp
          program.cpp series_budget.cpp
  USES spillway_system)
