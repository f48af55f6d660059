include(GNUInstallDirs)

add_library(spillway_plugin_interface INTERFACE)
target_include_directories(spillway_plugin_interface INTERFACE include)
install(FILES include/spillway/policy_plugin.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/spillway)

spillway_library(policies
  SOURCES container_policy.cpp plugin_policy.cpp registry.cpp water_filling.cpp
  USES spillway_plugin_interface fmt::fmt ${CMAKE_DL_LIBS})

# spillway_plugin(NAME SOURCE) builds NAME.so, which sees nothing of ours but the public header.
function(spillway_plugin name source)
  add_library(${name} MODULE ${source})
  target_link_libraries(${name} PRIVATE spillway_plugin_interface m)
  target_compile_options(${name} PRIVATE -Wall -Wextra -Wpedantic -Werror)
  set_target_properties(${name} PROPERTIES PREFIX "" C_STANDARD 99 C_VISIBILITY_PRESET hidden)
endfunction()

spillway_plugin(square_root example/square_root.c)
