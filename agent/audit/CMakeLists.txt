spillway_library(audit_recorder
  SOURCES recorder.cpp scribe.cpp translator.cpp
  USES spillway_audit spillway_config spillway_filter spillway_loadmanager spillway_system
       spdlog::spdlog)
