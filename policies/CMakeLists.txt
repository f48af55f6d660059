spillway_library(policies SOURCES registry.cc water_filling.cc)
