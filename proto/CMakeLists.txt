spillway_protos(proto ROOT ${CMAKE_CURRENT_SOURCE_DIR} SERVICES spillway/v1/agent.proto)

find_path(GRPC_PROTO_ROOT grpc/health/v1/health.proto PATH_SUFFIXES share/grpc-proto REQUIRED)
spillway_protos(health_proto ROOT ${GRPC_PROTO_ROOT} SERVICES grpc/health/v1/health.proto)
