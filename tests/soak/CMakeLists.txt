# The stress test. ctest runs it for a moment with each kind of cycle; see docs/testing.md.
add_executable(soak soak.c cell.c block.c)
target_include_directories(soak PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(soak PRIVATE genc Threads::Threads)

set(seed 0)
macro(soak_add_test name)
  math(EXPR seed "${seed} + 1")
  genc_add_test(NAME soak.${name} COMMAND soak 1.5 ${seed})
  set_tests_properties(soak.${name} PROPERTIES ENVIRONMENT "${ARGN}" TIMEOUT 300)
endmacro()

set(often GENC_VERIFY=1 GENC_COLLECT_EVERY=2M)
soak_add_test(default)
soak_add_test(minor ${often} GENC_CYCLES=minor GENC_TRACKER=always GENC_RECLAIM=eager)
soak_add_test(sliced GENC_VERIFY=1 GENC_COLLECT_EVERY=256K GENC_CYCLES=sliced GENC_TRACKER=always)
soak_add_test(untracked ${often} GENC_TRACKER=none GENC_QUARANTINE=1M)
soak_add_test(defer ${often} GENC_FREE=defer)
