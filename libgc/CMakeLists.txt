# libgc.so.1, in a folder of its own, where the loader finds it only when told to.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(genc_libgc SHARED ${sources})
target_include_directories(genc_libgc PRIVATE ${PROJECT_SOURCE_DIR})
# Cancellation and exceptions unwind through its calls.
target_compile_options(genc_libgc PRIVATE -fno-plt -fno-semantic-interposition -fexceptions)
target_link_libraries(genc_libgc PRIVATE genc)
target_link_options(genc_libgc PRIVATE
                    LINKER:-z,now,-z,relro,-z,nodelete,-z,defs,-Bsymbolic-functions)
set_target_properties(genc_libgc PROPERTIES OUTPUT_NAME gc SOVERSION 1 C_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/genc-libgc
                      INSTALL_RPATH "$ORIGIN/..")
add_dependencies(genc_command genc_libgc)
install(TARGETS genc_libgc DESTINATION ${CMAKE_INSTALL_LIBDIR}/genc-libgc)
