# Each folder holds one kind of test. docs/testing.md says how to add to them.

# Has ctest run the hazard `name` in a mode that hazards/run defines.
function(hazard_add_test name mode)
  add_test(NAME hazard.${name}.${mode}
           COMMAND ${PROJECT_SOURCE_DIR}/tests/hazards/run -b ${PROJECT_BINARY_DIR} -m ${mode} ${name})
  set_tests_properties(hazard.${name}.${mode} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

genc_add_folders(*)
