spillway_test(sysdig SOURCES sysdig_test.cpp USES spillway_sysdig)
