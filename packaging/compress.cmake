# CPack runs this on the staged files. Debian wants manual pages and the changelog compressed.
if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()

set(share ${CPACK_TEMPORARY_INSTALL_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share)
file(RENAME ${share}/doc/genc/CHANGELOG.md ${share}/doc/genc/changelog)
file(GLOB pages ${share}/man/*/*)
execute_process(COMMAND gzip --best --no-name ${pages} ${share}/doc/genc/changelog
                COMMAND_ERROR_IS_FATAL ANY)
