# The collector's rules, read from its log while `mutator` runs preloaded.
add_executable(mutator mutator.c)
target_include_directories(mutator PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(mutator PRIVATE Threads::Threads)

# The loader ignores LD_PRELOAD for a setuid program, so that one is linked.
add_executable(mutator_linked mutator.c)
target_link_libraries(mutator_linked PRIVATE genc Threads::Threads)
target_include_directories(mutator_linked PRIVATE ${PROJECT_SOURCE_DIR})

foreach(test log logfile generations limits)
  genc_add_python_test(collector.${test} ${test}_test.py)
endforeach()

add_executable(steps_test x86_64/steps_test.c ${PROJECT_SOURCE_DIR}/preload/malloc.c)
target_compile_options(steps_test PRIVATE ${GENC_NO_BUILTINS})
target_link_libraries(steps_test PRIVATE unit_main)
genc_add_test(NAME collector.steps COMMAND steps_test)

add_executable(drain_test x86_64/drain_test.c)
target_link_libraries(drain_test PRIVATE unit_main)
genc_add_test(NAME collector.drain COMMAND drain_test)

set(wrappers binding.c jumps.c malloc.c next.c x86_64/setjmp.c)
list(TRANSFORM wrappers PREPEND ${PROJECT_SOURCE_DIR}/preload/)
add_executable(jumps_test x86_64/jumps_test.c ${wrappers})
target_compile_options(jumps_test PRIVATE ${GENC_NO_BUILTINS})
# The stepping macros move the stack pointer behind the back of the unwind tables.
set_source_files_properties(x86_64/jumps_test.c PROPERTIES COMPILE_OPTIONS -fno-omit-frame-pointer)
target_link_libraries(jumps_test PRIVATE unit_main)
genc_add_test(NAME collector.jumps COMMAND jumps_test)
genc_add_test(NAME collector.jumps.recording COMMAND ${CMAKE_COMMAND} -E env GENC_STACKS=all
                                                     $<TARGET_FILE:jumps_test>)
# A string instruction would trap once for each byte.
set_tests_properties(collector.jumps collector.jumps.recording PROPERTIES
                     ENVIRONMENT GLIBC_TUNABLES=glibc.cpu.x86_rep_stosb_threshold=0x1000000)
