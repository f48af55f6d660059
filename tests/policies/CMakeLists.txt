spillway_test(policies SOURCES policies_test.cc USES spillway_policies)
