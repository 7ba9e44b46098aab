pkg_check_modules(COMMAND_LIBRARIES REQUIRED IMPORTED_TARGET GLOBAL libdw libelf jansson libdeflate)
find_library(IBERTY_LIBRARY iberty REQUIRED)

# What the command's sources need, here and in the fuzzers.
add_library(genc_command_needs INTERFACE)
target_include_directories(genc_command_needs INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(genc_command_needs INTERFACE PkgConfig::COMMAND_LIBRARIES ${IBERTY_LIBRARY})
target_compile_definitions(genc_command_needs INTERFACE GENC_VERSION="${PROJECT_VERSION}"
                           GENC_PAGE_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/page/")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(genc_command ${sources})
target_link_libraries(genc_command PRIVATE genc_command_needs genc_base)
target_compile_options(genc_command PRIVATE -Wmissing-prototypes)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(genc_command PRIVATE GENC_BIN_TO_LIB="${bin_to_lib}"
                           GENC_SONAME="$<TARGET_SONAME_FILE_NAME:genc>")
set_target_properties(genc_command PROPERTIES OUTPUT_NAME genc
                                              RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(genc_command genc)
install(TARGETS genc_command)

# The assembler embeds the page, which the compiler's list of dependencies misses.
file(GLOB page CONFIGURE_DEPENDS page/*)
set_source_files_properties(render/html.c PROPERTIES OBJECT_DEPENDS "${page}")
