# Each folder holds one kind of test. docs/testing.md says how to add to them.

find_package(Python3 REQUIRED COMPONENTS Interpreter)

# As add_test. A test that prints "skipped: REASON" and ends with status 77 shows as a skip.
function(genc_add_test)
  add_test(${ARGV})
  set_tests_properties(${ARGV1} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

# Runs the unittest cases of `file`, in the current folder. Settings for the environment may follow.
function(genc_add_python_test name file)
  genc_add_test(NAME ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                COMMAND Python3::Interpreter -B tests/run_cases.py ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  set_property(TEST ${name} PROPERTY ENVIRONMENT BUILD=${PROJECT_BINARY_DIR} ${ARGN})
endfunction()

# Has ctest run the hazard `name` in a mode that hazards/run defines.
function(hazard_add_test name mode)
  genc_add_test(NAME hazard.${name}.${mode}
                COMMAND ${PROJECT_SOURCE_DIR}/tests/hazards/run -b ${PROJECT_BINARY_DIR} -m ${mode} ${name})
endfunction()

genc_add_folders(*)
