spillway_protos(proto ROOT ${CMAKE_CURRENT_SOURCE_DIR} SERVICES spillway/v1/agent.proto)
