# How the library is built: one static library per layer, so that a module's test links only what
# the module needs, and a shared library that holds all of them whole.

# The compiler must not turn the allocator's own code into calls to the allocator.
set(GENC_NO_BUILTINS malloc calloc realloc free aligned_alloc posix_memalign strdup strndup)
list(TRANSFORM GENC_NO_BUILTINS PREPEND -fno-builtin-)

# scan/modules/loader.c maps these itself, when it needs them. Linking them would replace the host's
# unwinder and slow every start.
function(genc_private_library variable package file)
  pkg_check_modules(${variable}_PACKAGE REQUIRED ${package})
  find_file(${variable} ${file} HINTS ${${variable}_PACKAGE_LIBDIR} REQUIRED)
endfunction()
genc_private_library(GENC_LIBUNWIND libunwind-generic libunwind-x86_64.so.8)
genc_private_library(GENC_LIBELF libelf libelf.so.1)

# This code stores words one by one, and would stall on reloading them in pairs.
file(GLOB_RECURSE GENC_SCALAR_SOURCES ${PROJECT_SOURCE_DIR}/gc/observe/*.c
                                      ${PROJECT_SOURCE_DIR}/gc/refs/*.c)
set_source_files_properties(${GENC_SCALAR_SOURCES}
                            PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)

# Writes the linker script that lays the library out as layout.txt says.
function(genc_write_layout script)
  set(order ${PROJECT_SOURCE_DIR}/cmake/layout.txt)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${order})
  # The compiler adds a prefix to rare code, and a suffix to copies and local variables.
  set(start_patterns [[.text.\0 .text.\0.* .text.unlikely.\0 .text.startup.\0]])
  set(common_patterns ${start_patterns})
  set(sparse_patterns [[.bss.\0 .bss.\0.* .bss.*.\0]])
  file(STRINGS ${order} lines REGEX "^[^#]")
  foreach(line IN LISTS lines)
    if(line MATCHES "^.(start|common|sparse).$")
      set(part ${CMAKE_MATCH_1})
    else()
      string(REGEX REPLACE "[^ ]+" "${${part}_patterns}" sections "${line}")
      string(APPEND ${part}_sections "*(${sections})\n")
    endif()
  endforeach()
  configure_file(${PROJECT_SOURCE_DIR}/cmake/layout.ld.in ${script} @ONLY)
endfunction()
set(GENC_LAYOUT ${PROJECT_BINARY_DIR}/layout.ld)
genc_write_layout(${GENC_LAYOUT})
# gold and mold cannot add to their own layout.
include(CheckLinkerFlag)
check_linker_flag(C "-shared;LINKER:-T,${GENC_LAYOUT}" GENC_LINKER_TAKES_LAYOUT)

function(genc_add_layer_sources target layer)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${layer}/*.c)
  target_sources(${target} PRIVATE ${sources})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  # Link-time optimisation would drop the variables that only assembly code names.
  target_compile_options(${target} PRIVATE -Wmissing-prototypes -fno-plt -fno-lto
                         -fno-semantic-interposition -fasynchronous-unwind-tables
                         -ffunction-sections -fdata-sections
                         -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/= ${GENC_NO_BUILTINS})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON
                                             C_VISIBILITY_PRESET hidden)
endfunction()

# Defines the shared library `name` and the static libraries name_base, name_scan and name_gc.
function(genc_add_library name)
  set(archives)
  set(below)
  foreach(layer base scan gc)
    add_library(${name}_${layer} STATIC)
    genc_add_layer_sources(${name}_${layer} ${layer})
    target_include_directories(${name}_${layer} INTERFACE ${PROJECT_SOURCE_DIR}
                                                          ${PROJECT_SOURCE_DIR}/include)
    target_link_libraries(${name}_${layer} INTERFACE ${below})
    set(below ${name}_${layer})
    list(PREPEND archives ${name}_${layer})
  endforeach()

  target_compile_definitions(${name}_scan PRIVATE GENC_LIBUNWIND="${GENC_LIBUNWIND}"
                                                  GENC_LIBELF="${GENC_LIBELF}")

  add_library(${name} SHARED)
  genc_add_layer_sources(${name} preload)
  # Cancellation and C++ exceptions unwind through the wrapped calls.
  target_compile_options(${name} PRIVATE -fexceptions)
  target_include_directories(${name} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${name} PRIVATE -Wl,--whole-archive ${archives} -Wl,--no-whole-archive)
  # Lazy binding would enter the loader from inside malloc, and blocks outlive any dlclose.
  target_link_options(${name} PRIVATE LINKER:-z,now,-z,relro,-z,nodelete,-z,defs,--as-needed)
  if(GENC_LINKER_TAKES_LAYOUT)
    target_link_options(${name} PRIVATE LINKER:-T,${GENC_LAYOUT})
    set_property(TARGET ${name} APPEND PROPERTY LINK_DEPENDS ${GENC_LAYOUT})
  endif()
endfunction()
