spillway_protos(audit_proto ROOT ${CMAKE_CURRENT_SOURCE_DIR} MESSAGES spillway/v1/audit.proto)
spillway_protos(proto ROOT ${CMAKE_CURRENT_SOURCE_DIR} SERVICES spillway/v1/agent.proto)
target_link_libraries(spillway_proto PUBLIC spillway_audit_proto)

find_path(GRPC_PROTO_ROOT grpc/health/v1/health.proto PATH_SUFFIXES share/grpc-proto REQUIRED)
spillway_protos(health_proto ROOT ${GRPC_PROTO_ROOT} SERVICES grpc/health/v1/health.proto)
