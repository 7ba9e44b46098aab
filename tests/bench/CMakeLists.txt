if(NOT TARGET bench_boehm)
  message(STATUS "The benchmark's tests need Boehm's collector (scripts/install-packages bench)")
  return()
endif()

add_custom_target(bench_test_programs ALL)
get_property(programs DIRECTORY ${PROJECT_SOURCE_DIR}/tools/bench PROPERTY BUILDSYSTEM_TARGETS)
list(REMOVE_ITEM programs bench_libgc)
add_dependencies(bench_test_programs ${programs} genc genc_command)

foreach(test arithmetic runner)
  genc_add_python_test(bench.${test} ${test}_test.py)
endforeach()
