# The policy on simulated programs. It is linked with nothing else of genc, which shows that it
# reads no clock, option or heap.
pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET GLOBAL check)

file(GLOB policy_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/gc/collect/policy/*.c)
add_library(policy_alone OBJECT ${policy_sources} simulation.c ../unit/main.c)
target_include_directories(policy_alone PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(policy_alone PUBLIC PkgConfig::CHECK)

foreach(module clone pace plan slice track)
  add_executable(${module}_test ${module}_test.c)
  target_link_libraries(${module}_test PRIVATE policy_alone)
  genc_add_test(NAME policy.${module} COMMAND ${module}_test)
endforeach()
