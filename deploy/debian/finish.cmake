# CPack runs this on the staged files, to add what Debian's policy asks of a package.

set(share ${CPACK_TEMPORARY_DIRECTORY}/usr/share)
execute_process(COMMAND gzip -9n ${share}/man/man1/spillway.1 COMMAND_ERROR_IS_FATAL ANY)
file(COPY_FILE ${share}/doc/spillway/NOTICE ${share}/doc/spillway/copyright)
