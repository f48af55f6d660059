spillway_test(capture
  SOURCES crash_guard_test.cpp reader_test.cpp
  USES spillway_capture)
