spillway_library(policies SOURCES registry.cpp water_filling.cpp)
