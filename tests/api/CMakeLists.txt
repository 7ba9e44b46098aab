# Programs linked with -lgenc. Each <topic>_test.c is a Check program, run with each kind of cycle.
pkg_check_modules(API_CHECK REQUIRED IMPORTED_TARGET check)
add_custom_target(api_tests)

function(genc_add_api_program name)
  add_executable(api_${name} ${ARGN})
  target_include_directories(api_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(api_${name} PRIVATE genc Threads::Threads)
  add_dependencies(api_tests api_${name})
endfunction()

function(genc_add_api_test name environment)
  genc_add_test(NAME api.${name} COMMAND ${ARGN})
  set_tests_properties(api.${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 300)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *_test.c)
foreach(source IN LISTS sources)
  get_filename_component(program ${source} NAME_WE)
  string(REGEX REPLACE "_test$" "" topic ${program})
  genc_add_api_program(${topic} ${source} ../unit/main.c)
  target_link_libraries(api_${topic} PRIVATE PkgConfig::API_CHECK)
  genc_add_api_test(${topic} "" api_${topic})
  genc_add_api_test(${topic}.verify "GENC_VERIFY=1;GENC_TRACKER=always" api_${topic})
endforeach()

genc_add_api_program(from_cxx from_cxx.cc)
set_target_properties(api_from_cxx PROPERTIES CXX_STANDARD 11)
genc_add_api_test(from_cxx "" api_from_cxx)

# Only the plug-in links genc, so the process keeps glibc's malloc.
add_library(api_plugin SHARED plugin.c)
target_include_directories(api_plugin PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(api_plugin PRIVATE genc)
add_executable(api_host host.c)
add_executable(api_linked_host host.c)
target_link_libraries(api_linked_host PRIVATE -Wl,--no-as-needed api_plugin)
add_dependencies(api_tests api_host api_linked_host)
genc_add_api_test(plugin.loaded "" api_host $<TARGET_FILE:api_plugin>)
genc_add_api_test(plugin.linked "" api_linked_host)

genc_add_api_program(property property.c model.c)
set(often "GENC_VERIFY=1;GENC_COLLECT_EVERY=128K")
set(seed 0)
foreach(cycles minor full sliced)
  foreach(tracker always none)
    math(EXPR seed "${seed} + 100")
    genc_add_api_test(property.${cycles}.${tracker}
                      "${often};GENC_CYCLES=${cycles};GENC_TRACKER=${tracker}"
                      api_property ${seed} 3 800)
  endforeach()
endforeach()
