# The genc command, end to end: each *_test.py runs it on real processes or on written snapshots.

# Built as distributions build: optimised, and without frame pointers.
add_custom_target(command_programs)
function(command_program name source)
  if(name MATCHES "^plugin")
    add_library(command_${name} MODULE programs/${source})
  else()
    add_executable(command_${name} programs/${source})
  endif()
  target_compile_options(command_${name} PRIVATE -O2 -g -fomit-frame-pointer)
  target_link_libraries(command_${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  set_target_properties(command_${name} PROPERTIES OUTPUT_NAME ${name} PREFIX "")
  add_dependencies(command_programs command_${name})
endfunction()

foreach(name churn endings leaks phases quitter server stamper workers)
  command_program(${name} ${name}.c)
endforeach()
command_program(names names.cc)
command_program(tangle tangle.cc)
foreach(plugin first second)
  command_program(plugin_${plugin} plugin.c)
  target_compile_definitions(command_plugin_${plugin} PRIVATE LOSE=lose_in_${plugin})
endforeach()

file(GLOB tests CONFIGURE_DEPENDS *_test.py)
foreach(test IN LISTS tests)
  get_filename_component(name ${test} NAME_WE)
  string(REGEX REPLACE "_test$" "" name ${name})
  genc_add_python_test(command.${name} ${name}_test.py CC=${CMAKE_C_COMPILER})
endforeach()

add_subdirectory(fuzz)
