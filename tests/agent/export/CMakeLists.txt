spillway_test(export
  SOURCES http_server_test.cpp render_test.cpp
  USES spillway_export)
target_compile_definitions(export_test PRIVATE
  GOLDEN_SCRAPE="${CMAKE_CURRENT_SOURCE_DIR}/golden_scrape.txt")

add_test(NAME promtool
  COMMAND sh -c "promtool check metrics < golden_scrape.txt"
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
