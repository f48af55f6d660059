find_package(nlohmann_json REQUIRED)

spillway_library(client
  SOURCES commands.cpp stub.cpp
  USES spillway_api_transport spillway_proto nlohmann_json::nlohmann_json)
