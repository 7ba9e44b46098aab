# Checks on the built file, and on the documents that describe it.
add_test(NAME library.exports COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/exports $<TARGET_FILE:genc>
                                      ${PROJECT_SOURCE_DIR}/include/genc.h)
