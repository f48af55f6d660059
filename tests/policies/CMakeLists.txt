spillway_test(policies SOURCES plugin_test.cpp policies_test.cpp USES spillway_policies)
target_compile_definitions(policies_test PRIVATE
  SPILLWAY_EXAMPLE_PLUGIN="$<TARGET_FILE:square_root>"
  SPILLWAY_BAD_PLUGINS="${CMAKE_CURRENT_BINARY_DIR}")
add_dependencies(policies_test square_root)

foreach(fault above below create error level nan null overspend symbol unset version)
  spillway_plugin(bad_${fault} bad_plugin.c)
  target_compile_definitions(bad_${fault} PRIVATE FAULT="${fault}")
  add_dependencies(policies_test bad_${fault})
endforeach()
target_compile_definitions(bad_symbol PRIVATE spillway_policy_entry=misnamed_entry)
