cmake_minimum_required(VERSION 3.20)
project(genc VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "A conservative, generational garbage collector for C programs")

option(GENC_TESTS "Build the tests, which need more packages" OFF)
option(GENC_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(GNUInstallDirs)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wundef -Wvla -Wformat=2
                    $<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes>
                    $<$<BOOL:${GENC_WERROR}>:-Werror>)

# Adds each folder that matches one of the patterns and has a CMakeLists.txt.
function(genc_add_folders)
  list(TRANSFORM ARGN APPEND /CMakeLists.txt)
  file(GLOB lists CONFIGURE_DEPENDS ${ARGN})
  foreach(list IN LISTS lists)
    get_filename_component(folder ${list} DIRECTORY)
    add_subdirectory(${folder})
  endforeach()
endfunction()

if(GENC_TESTS)
  enable_language(CXX)
  enable_testing()
endif()

include(cmake/library.cmake)
genc_add_library(genc)
set_target_properties(genc PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
# --as-needed would drop the library from a program that allocates only through other libraries.
target_link_options(genc INTERFACE
  "LINKER:--push-state,--no-as-needed,$<TARGET_LINKER_FILE:genc::genc>,--pop-state")
add_library(genc::genc ALIAS genc)

genc_add_folders(tools/* examples)
add_subdirectory(libgc)
add_subdirectory(packaging)
if(GENC_TESTS)
  add_subdirectory(tests)
endif()
