set(fetch_protos ${PROJECT_SOURCE_DIR}/scripts/fetch-otlp-protos.sh)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${fetch_protos})
execute_process(COMMAND ${fetch_protos} OUTPUT_VARIABLE otlp_root
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

spillway_protos(otlp_protos ROOT ${otlp_root}
  MESSAGES opentelemetry/proto/collector/metrics/v1/metrics_service.proto
           opentelemetry/proto/common/v1/common.proto
           opentelemetry/proto/metrics/v1/metrics.proto
           opentelemetry/proto/resource/v1/resource.proto)
spillway_protos(otlp_error_details ROOT ${CMAKE_CURRENT_SOURCE_DIR} MESSAGES error_details.proto)

spillway_library(otlp
  SOURCES encoder.cpp exporter.cpp sender.cpp
  USES spillway_api_transport spillway_config spillway_export spillway_system spdlog::spdlog)
target_link_libraries(spillway_otlp PRIVATE spillway_otlp_protos spillway_otlp_error_details)
