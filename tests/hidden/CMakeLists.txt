# Programs that keep blocks by encoded names. They depend on what the optimiser leaves in frames, so
# they ignore the build type.
pkg_check_modules(FONTCONFIG REQUIRED IMPORTED_TARGET fontconfig)
add_compile_options(-O2 -g)
include_directories(${PROJECT_SOURCE_DIR})
link_libraries(Threads::Threads)

add_executable(hidden_keeper keeper.c codecs.c)
add_executable(hidden_pressure pressure.c codecs.c)
add_executable(hidden_dead_queue dead_queue.c)
add_executable(hidden_jump_buffers jump_buffers.c)
foreach(level O0 O2)
  add_executable(hidden_wrapped_${level} wrapped.c)
  target_compile_options(hidden_wrapped_${level} PRIVATE -${level} -U_FORTIFY_SOURCE)
  target_link_options(hidden_wrapped_${level} PRIVATE -s)
endforeach()
add_executable(hidden_patterns patterns.c)
target_link_libraries(hidden_patterns PRIVATE PkgConfig::FONTCONFIG)

set(run ${CMAKE_CURRENT_SOURCE_DIR}/run)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${run})
execute_process(COMMAND ${run} -n OUTPUT_VARIABLE cases COMMAND_ERROR_IS_FATAL ANY)
separate_arguments(cases UNIX_COMMAND "${cases}")
foreach(case IN LISTS cases)
  genc_add_test(NAME hidden.${case} COMMAND ${run} -b ${PROJECT_BINARY_DIR} ${case})
endforeach()

genc_add_python_test(hidden.guarantees guarantees_test.py)
genc_add_python_test(hidden.property property_test.py)
