# A second build of the library, with assertions on, that can be made to fail. The release build
# has no such hooks.
genc_add_library(genc_faulty)
foreach(target genc_faulty genc_faulty_gc genc_faulty_scan genc_faulty_base)
  target_compile_options(${target} PRIVATE -UNDEBUG -include ${CMAKE_CURRENT_SOURCE_DIR}/intercept.h)
endforeach()
target_compile_definitions(genc_faulty PRIVATE FAULT_TOP_LAYER)
target_sources(genc_faulty PRIVATE calls.c roots.c)
target_link_options(genc_faulty PRIVATE LINKER:--wrap=roots_visit)

add_custom_target(fault_scenes)
file(GLOB scenes CONFIGURE_DEPENDS scenes/*.c)
foreach(source IN LISTS scenes)
  get_filename_component(name ${source} NAME_WE)
  add_executable(fault_${name} ${source})
  set_target_properties(fault_${name} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY scenes)
  target_include_directories(fault_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(fault_${name} PRIVATE genc_faulty Threads::Threads)
  add_dependencies(fault_scenes fault_${name})
endforeach()
target_link_libraries(fault_trim PRIVATE stdc++ -Wl,-z,now)
genc_add_test(NAME fault.calls COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/calls
                                       ${CMAKE_CURRENT_BINARY_DIR}/scenes 1)

# Shows that the hazards can fail: `hazard` must lose a block when the collector misses that `kind`
# of root, and pass with the same library when it does not.
function(fault_add_root kind hazard)
  set(run ${PROJECT_SOURCE_DIR}/tests/hazards/run -b ${PROJECT_BINARY_DIR}
          -l $<TARGET_FILE:genc_faulty> -m verify)
  genc_add_test(NAME fault.root.${kind}.seen COMMAND ${run} ${hazard})
  genc_add_test(NAME fault.root.${kind}.hidden COMMAND ${run} -d ${hazard})
  set_tests_properties(fault.root.${kind}.hidden PROPERTIES ENVIRONMENT FAULT_ROOT=${kind})
endfunction()

fault_add_root(registers root_register_general)
fault_add_root(stack thread_tiny_stack)
fault_add_root(tls root_tls_static)
fault_add_root(module root_globals)
fault_add_root(mapping root_mmap_anonymous)
fault_add_root(kernel root_epoll_data)
