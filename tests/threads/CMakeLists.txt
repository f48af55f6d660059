# What threads hand each other, driven from both sides at once for ThreadSanitizer to watch.
# Linking spillway_loop for its one file would have that build compile the whole agent.
spillway_test(threads
  SOURCES api_mailboxes_test.cpp loop_mailbox_test.cpp otlp_test.cpp publisher_test.cpp
          trail_test.cpp ${PROJECT_SOURCE_DIR}/agent/loop/publisher.cpp
  USES spillway_audit spillway_export spillway_otlp)
