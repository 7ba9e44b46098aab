# The reader and what consumes its results, built again with the sanitizers.
set(command ${PROJECT_SOURCE_DIR}/tools/genc)
file(GLOB sources CONFIGURE_DEPENDS ${command}/profile/*.c ${command}/render/*.c
                                    ${command}/support/*.c ${command}/symbols/*.c
                                    ${command}/symbols/*/*.c)

function(command_fuzzer name sanitizers)
  add_executable(${name} ${ARGN} target.c ${sources})
  target_link_libraries(${name} PRIVATE genc_command_needs)
  target_compile_options(${name} PRIVATE -O1 -fsanitize=${sanitizers} -fno-sanitize-recover=all)
  target_link_options(${name} PRIVATE -fsanitize=${sanitizers})
endfunction()

command_fuzzer(command_fuzz address,undefined seeded.c)
genc_add_test(NAME command.fuzz COMMAND command_fuzz
                                        ${CMAKE_CURRENT_SOURCE_DIR}/../fixtures/version-1.snap 1500)

if(CMAKE_C_COMPILER_ID STREQUAL Clang)
  command_fuzzer(command_libfuzzer address,undefined,fuzzer EXCLUDE_FROM_ALL)
endif()
