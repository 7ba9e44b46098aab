pkg_check_modules(COMMAND_LIBRARIES REQUIRED IMPORTED_TARGET libdw libelf jansson libdeflate)
find_library(IBERTY_LIBRARY iberty REQUIRED)

# Everything but main(), so that the reader's fuzzer can link it too.
file(GLOB sources CONFIGURE_DEPENDS */*.c)
add_library(genc_command_parts STATIC ${sources})
target_include_directories(genc_command_parts PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(genc_command_parts PUBLIC PkgConfig::COMMAND_LIBRARIES ${IBERTY_LIBRARY})
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(genc_command_parts PRIVATE GENC_BIN_TO_LIB="${bin_to_lib}"
                           GENC_SONAME="$<TARGET_SONAME_FILE_NAME:genc>")
target_compile_options(genc_command_parts PRIVATE -Wmissing-prototypes)

file(GLOB page CONFIGURE_DEPENDS page/*)
set_source_files_properties(render/html.c PROPERTIES OBJECT_DEPENDS "${page}"
                            COMPILE_DEFINITIONS GENC_PAGE_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/page/")

add_executable(genc_command main.c)
target_link_libraries(genc_command PRIVATE genc_command_parts)
target_compile_definitions(genc_command PRIVATE GENC_VERSION="${PROJECT_VERSION}")
set_target_properties(genc_command PROPERTIES OUTPUT_NAME genc
                                              RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(genc_command genc)
install(TARGETS genc_command)
