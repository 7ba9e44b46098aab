# Each way to install genc, tried from outside the checkout.
foreach(route clone tarball deb)
  genc_add_test(NAME package.${route} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install ${route}
                                              ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
endforeach()
# CPack writes in the build folder.
set_tests_properties(package.tarball package.deb PROPERTIES RESOURCE_LOCK cpack)

# Never built here: this gives the linters the flags for the consumer's sources.
add_library(package_consumer OBJECT EXCLUDE_FROM_ALL consumer/api.c consumer/indirect.c)
target_link_libraries(package_consumer PRIVATE genc::genc)
