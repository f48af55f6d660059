spillway_test(policies SOURCES policies_test.cpp USES spillway_policies)
