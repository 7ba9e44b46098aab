# The programs that tools/bench/run measures. It builds those it needs; a plain build has none.
option(GENC_BENCH "Define the benchmarks' targets" OFF)
if(NOT GENC_BENCH AND NOT GENC_TESTS)
  return()
endif()

set_property(DIRECTORY PROPERTY EXCLUDE_FROM_ALL ON)
enable_language(CXX)
# The compiler must neither remove nor merge the calls under test.
add_compile_options(${GENC_NO_BUILTINS})

add_executable(bench_measure harness/measure.c)
add_executable(bench_contained harness/contained.c)

# The tests run it too, on smaller cases.
add_executable(bench_shapes footprint/shape.c footprint/freeing.c footprint/leaking.c)
target_link_libraries(bench_shapes PRIVATE Threads::Threads)
if(GENC_TESTS)
  add_custom_target(footprint_program ALL DEPENDS bench_shapes)
endif()

add_library(bench_harness STATIC harness/workload.c)
target_include_directories(bench_harness PUBLIC harness api)
target_link_libraries(bench_harness PUBLIC Threads::Threads)

# Defines bench_NAME`suffix` for each source that matches `pattern`, linked with the rest.
function(genc_add_workloads pattern suffix)
  file(GLOB sources CONFIGURE_DEPENDS ${pattern})
  foreach(source IN LISTS sources)
    get_filename_component(name ${source} NAME_WE)
    add_executable(bench_${name}${suffix} ${source})
    target_link_libraries(bench_${name}${suffix} PRIVATE bench_harness ${ARGN})
  endforeach()
endfunction()

genc_add_workloads(workloads/*/*.c* "")
genc_add_workloads(api/*/*.c "" genc)

find_library(GENC_BOEHM_LIBRARY gc)
if(GENC_BOEHM_LIBRARY)
  add_library(bench_libgc INTERFACE)
  target_compile_definitions(bench_libgc INTERFACE BENCH_BOEHM)
  target_link_libraries(bench_libgc INTERFACE ${GENC_BOEHM_LIBRARY})
  genc_add_workloads(api/paired/*.c _boehm bench_libgc)

  add_library(bench_boehm MODULE harness/boehm_preload.c)
  target_link_libraries(bench_boehm PRIVATE bench_libgc ${CMAKE_DL_LIBS})
  add_library(bench_boehm_timer MODULE harness/boehm_timer.c)
  target_link_libraries(bench_boehm_timer PRIVATE bench_libgc)
endif()
