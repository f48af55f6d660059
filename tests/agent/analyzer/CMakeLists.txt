spillway_test(analyzer
  SOURCES analyzer_test.cpp detail_test.cpp
  USES spillway_analyzer spillway_export)
