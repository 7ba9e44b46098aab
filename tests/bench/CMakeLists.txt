if(NOT TARGET bench_boehm)
  message(STATUS "The benchmark's tests need Boehm's collector (scripts/install-packages bench)")
  return()
endif()

add_custom_target(bench_test_programs ALL)
get_property(programs DIRECTORY ${PROJECT_SOURCE_DIR}/tools/bench PROPERTY BUILDSYSTEM_TARGETS)
list(REMOVE_ITEM programs bench_libgc)
add_dependencies(bench_test_programs ${programs} genc genc_command)

foreach(test arithmetic runner)
  add_test(NAME bench.${test} COMMAND python3 -m unittest tests/bench/${test}_test.py
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(bench.${test} PROPERTIES ENVIRONMENT BUILD=${PROJECT_BINARY_DIR})
endforeach()
