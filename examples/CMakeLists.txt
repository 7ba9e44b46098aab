# Not linked with genc: they are there to be preloaded.
add_executable(leaky leaky.c)
add_executable(sessiond sessiond.c)

# Builds an example that uses the API. Its test passes if the output matches `expected`.
function(genc_add_example name expected)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE genc::genc)
  if(GENC_TESTS)
    add_test(NAME example.${name} COMMAND ${name})
    set_tests_properties(example.${name} PROPERTIES PASS_REGULAR_EXPRESSION "${expected}")
  endif()
endfunction()

genc_add_example(soft_cache "[1-9][0-9]+ pages are still cached\nrenders of the favourite page: 1\n$")
genc_add_example(intern_pool "200 in use, 2[0-9][0-9] left in the pool\n$")
genc_add_example(phantom_files "^1000 files opened and dropped, within 64 descriptors\n$")
genc_add_example(resurrection
                 "^hero: rescued by my finalizer\ndropped: still alive\ndropped: gone\n$")
genc_add_example(interpreter "^15150000\n$")
