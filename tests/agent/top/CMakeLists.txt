spillway_test(top SOURCES top_test.cpp USES spillway_top_view)
