spillway_library(api_transport
  SOURCES transport.cpp
  USES spillway_system gpr spdlog::spdlog)

spillway_library(api
  SOURCES acceptor.cpp listening_socket.cpp messages.cpp server.cpp
  USES spillway_api_transport spillway_config spillway_health_proto spillway_proto
       grpc++_reflection)
