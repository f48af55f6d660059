# What `cmake --install` installs, and the Debian package that CPack makes of it.

include(GNUInstallDirs)

set(deploy ${PROJECT_SOURCE_DIR}/deploy)
set(staged ${PROJECT_BINARY_DIR}/deploy)

configure_file(${deploy}/man/spillway.1.in ${staged}/spillway.1 @ONLY)

install(TARGETS spillway)
install(FILES ${staged}/spillway.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${deploy}/completion/spillway.bash RENAME spillway
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES LICENSE NOTICE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES config/spillway.yaml config/priority.yaml config/custom-metrics.yaml
              policies/example/square_root.c
        DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples)

# The terms of the libraries that NOTICE lists, as Debian ships them.
foreach(package libbpf1 libcli11-dev libvalijson-dev nlohmann-json3-dev uthash-dev)
  install(FILES /usr/share/doc/${package}/copyright RENAME ${package}
          DESTINATION ${CMAKE_INSTALL_DOCDIR}/licenses OPTIONAL)
endforeach()

configure_file(${CMAKE_CURRENT_LIST_DIR}/InstallForPrefix.cmake.in
               ${staged}/InstallForPrefix.cmake @ONLY)
install(SCRIPT ${staged}/InstallForPrefix.cmake)

set(CPACK_GENERATOR DEB)
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PRE_BUILD_SCRIPTS ${deploy}/debian/finish.cmake)
set(CPACK_PACKAGE_CONTACT "Spillway maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "syscall monitoring at a CPU cost that you choose")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Spillway traces syscalls and serves file and network metrics per program and
container to Prometheus. On a busy host it sheds calls in the kernel instead
of spending more CPU, and counts what it sheds, so the totals stay exact.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "ca-certificates, prometheus")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${deploy}/debian/conffiles ${deploy}/debian/postinst
    ${deploy}/debian/prerm ${deploy}/debian/postrm)
include(CPack)
