# The wrapped calls linked straight into Check programs, which decide exactly when a stop happens.
file(GLOB wrappers ${PROJECT_SOURCE_DIR}/preload/*/syscall.c)
foreach(name binding confinement descriptors next threads waits observed_calls page_calls passing)
  list(APPEND wrappers ${PROJECT_SOURCE_DIR}/preload/${name}.c)
endforeach()
add_library(stopping_support OBJECT stops.c ${wrappers})
target_link_libraries(stopping_support PUBLIC unit_main)

foreach(module waits transfers handlers)
  add_executable(${module}_test ${module}_test.c)
  target_link_libraries(${module}_test PRIVATE stopping_support)
  genc_add_test(NAME stopping.${module} COMMAND ${module}_test)
endforeach()

add_executable(under_valgrind under_valgrind.c)
target_link_libraries(under_valgrind PRIVATE genc Threads::Threads)
genc_add_python_test(stopping.valgrind under_valgrind_test.py)
