spillway_test(containers
  SOURCES containers_test.cpp records_test.cpp resolver_test.cpp
  USES spillway_containers)
