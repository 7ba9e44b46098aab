cmake_minimum_required(VERSION 3.16)
project(genc VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "A conservative, generational garbage collector for C programs")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(GNUInstallDirs)
find_package(PkgConfig REQUIRED)

option(GENC_WERROR "Treat warnings as errors" OFF)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wundef -Wvla -Wformat=2
                    $<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes>
                    $<$<BOOL:${GENC_WERROR}>:-Werror>)

# One static library per layer, so that a module's test links only what the module needs.
function(genc_layer layer)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.c)
  add_library(genc_${layer} STATIC ${sources})
  target_include_directories(genc_${layer} PUBLIC ${PROJECT_SOURCE_DIR}
                                                  ${PROJECT_SOURCE_DIR}/include)
  target_compile_options(genc_${layer} PRIVATE -Wmissing-prototypes -fno-plt)
  set_target_properties(genc_${layer} PROPERTIES POSITION_INDEPENDENT_CODE ON
                                                 C_VISIBILITY_PRESET hidden)
  target_link_libraries(genc_${layer} PUBLIC ${ARGN})
endfunction()

genc_layer(base)
