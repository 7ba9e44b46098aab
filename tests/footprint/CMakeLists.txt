# Each line of cases.txt is a test: a smaller version of one of the benchmark's footprint cases.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cases.txt)
file(STRINGS cases.txt lines REGEX "^[0-9]")
foreach(line IN LISTS lines)
  separate_arguments(words UNIX_COMMAND "${line}")
  list(SUBLIST words 1 -1 shape)
  list(JOIN shape _ name)
  genc_add_test(NAME footprint.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run
                $<TARGET_FILE:genc> $<TARGET_FILE:bench_shapes> ${words})
endforeach()
