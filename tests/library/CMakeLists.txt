# Checks on the built file, and on the documents that describe it.
genc_add_test(NAME library.exports COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/exports $<TARGET_FILE:genc>
                                           ${PROJECT_SOURCE_DIR}/include/genc_runtime.h)
genc_add_test(NAME library.documented
              COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/documented $<TARGET_FILE:genc>
                      ${PROJECT_SOURCE_DIR}/docs/options.md ${PROJECT_SOURCE_DIR}/docs/man/genc.7)
