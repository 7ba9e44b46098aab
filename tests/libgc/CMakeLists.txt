# Each <topic>_test.c is a Check program that is linked with Boehm's libgc. It runs on that, and on
# genc's.
pkg_check_modules(LIBGC_CHECK REQUIRED IMPORTED_TARGET check)
find_library(GENC_BOEHM_LIBRARY gc REQUIRED)
add_custom_target(libgc_tests DEPENDS genc_command libgc_refused libgc_holder libgc_declarations)

function(genc_add_libgc_test name environment)
  genc_add_test(NAME libgc.${name} COMMAND ${ARGN})
  set_tests_properties(libgc.${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 300)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *_test.c)
foreach(source IN LISTS sources)
  get_filename_component(program ${source} NAME_WE)
  string(REGEX REPLACE "_test$" "" topic ${program})
  add_executable(libgc_${topic} ${source} ../unit/main.c)
  target_include_directories(libgc_${topic} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(libgc_${topic} PRIVATE PkgConfig::LIBGC_CHECK ${GENC_BOEHM_LIBRARY})
  add_dependencies(libgc_tests libgc_${topic})
  set(on_genc genc_command run --libgc -- $<TARGET_FILE:libgc_${topic}>)
  genc_add_libgc_test(${topic}.boehm "" libgc_${topic})
  genc_add_libgc_test(${topic}.default "" ${on_genc})
  genc_add_libgc_test(${topic}.minor "GENC_VERIFY=1;GENC_TRACKER=always;GENC_NURSERY=4M" ${on_genc})
  # Found by the loader instead, so that genc comes after libc and does not replace malloc.
  genc_add_libgc_test(${topic}.sliced
    "GENC_CYCLES=sliced;GENC_TRACKER=always;LD_LIBRARY_PATH=$<TARGET_FILE_DIR:genc_libgc>"
    libgc_${topic})
endforeach()

foreach(program refused holder)
  add_executable(libgc_${program} ${program}.c)
  target_link_libraries(libgc_${program} PRIVATE ${GENC_BOEHM_LIBRARY})
endforeach()
genc_add_python_test(libgc.programs programs_test.py BOEHM=${GENC_BOEHM_LIBRARY})

# The layer after Boehm's headers, so that the compiler compares the declarations.
get_target_property(sources genc_libgc SOURCES)
add_library(libgc_declarations OBJECT ${sources})
target_include_directories(libgc_declarations PRIVATE ${PROJECT_SOURCE_DIR}
                                                      ${PROJECT_SOURCE_DIR}/include)
target_compile_options(libgc_declarations PRIVATE -O0 -w
                       "SHELL:-include ${CMAKE_CURRENT_SOURCE_DIR}/boehm_headers.h")
target_compile_definitions(libgc_declarations PRIVATE GC_NO_THREAD_REDIRECTS)
set_target_properties(libgc_declarations PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
