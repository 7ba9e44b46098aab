# Each <module>_test.c is a Check program, linked with the static layers.
pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET GLOBAL check)

add_library(unit_main STATIC main.c prepare_stops.c)
target_link_libraries(unit_main PUBLIC genc_gc PkgConfig::CHECK Threads::Threads)
# Nothing names this constructor, so it would stay in its archive.
target_link_options(unit_main INTERFACE LINKER:-u,unit_prepare_stops)

add_custom_target(unit_tests)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.c)
foreach(source IN LISTS sources)
  get_filename_component(program ${source} NAME_WE)
  string(REGEX REPLACE "_test$" "" module ${program})
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE unit_main)
  add_dependencies(unit_tests ${program})
  genc_add_test(NAME unit.${module} COMMAND ${program})
endforeach()
