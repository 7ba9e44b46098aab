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

add_library(bench_harness STATIC harness/workload.c)
target_include_directories(bench_harness PUBLIC harness)
target_link_libraries(bench_harness PUBLIC Threads::Threads)

file(GLOB workloads CONFIGURE_DEPENDS workloads/*/*.c workloads/*/*.cc)
foreach(source IN LISTS workloads)
  get_filename_component(name ${source} NAME_WE)
  add_executable(bench_${name} ${source})
  target_link_libraries(bench_${name} PRIVATE bench_harness)
endforeach()

find_library(GENC_BOEHM_LIBRARY gc)
if(GENC_BOEHM_LIBRARY)
  add_library(bench_boehm MODULE harness/boehm_preload.c)
  target_link_libraries(bench_boehm PRIVATE ${GENC_BOEHM_LIBRARY} ${CMAKE_DL_LIBS})
endif()
