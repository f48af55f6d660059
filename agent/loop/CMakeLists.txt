spillway_library(loop
  SOURCES agent.cpp agent_control.cpp agent_endpoints.cpp kernel_pipeline.cpp least_privilege.cpp
          ledger_reader.cpp planner.cpp publisher.cpp replay.cpp settings_loading.cpp subject.cpp
          userspace_pipeline.cpp
  USES spillway_api spillway_audit_recorder spillway_config spillway_containers spillway_export
       spillway_loadmanager spillway_otlp spillway_policies spillway_sinsp spillway_sysdig)
target_compile_definitions(spillway_loop PUBLIC SPILLWAY_VERSION="${PROJECT_VERSION}")
