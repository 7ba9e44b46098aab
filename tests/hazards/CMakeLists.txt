# Each <kind>_<name>.c or .cc is a self-checking program that runs with the library preloaded.
# The script `run` defines the modes; here is which hazards ctest runs in each.
set(modes default asserting untracked minor sliced cloned portable disguise)
set(default_hazards .)
set(asserting_hazards .)
set(untracked_hazards .)
set(minor_hazards "^(store|root|process|thread|hidden|deep)_")
set(sliced_hazards ${minor_hazards})
set(cloned_hazards
    "^store_|^hidden_(children|handoff|life|moved|xor_list)$|^root_(epoll_data|heap_|mmap_|register_|signal_value|tls_)|^thread_setuid$")
set(portable_hazards "^(shape|store)_")
set(disguise_hazards "^(root|shape)_")

# Sets `result` to the words of the source's comment line "/* <key>: words */".
function(hazard_setting source key result)
  file(STRINGS ${source} line REGEX "^/\\* ${key}: .* \\*/$" LIMIT_COUNT 1)
  string(REGEX REPLACE "^/\\* ${key}: (.*) \\*/$" "\\1" words "${line}")
  separate_arguments(words UNIX_COMMAND "${words}")
  set(${result} ${words} PARENT_SCOPE)
endfunction()

# Builds the source again, with MODULE defined, as the library that the hazard will dlopen.
function(hazard_add_module name source)
  add_library(${name}_module MODULE ${source})
  target_compile_definitions(${name}_module PRIVATE MODULE)
  set_target_properties(${name}_module PROPERTIES PREFIX "" OUTPUT_NAME ${name})
  add_dependencies(${name} ${name}_module)
endfunction()

# Hazards depend on what the optimiser leaves in registers and frames, so they ignore the build type.
add_compile_options(-O2 -g -UNDEBUG $<$<COMPILE_LANGUAGE:CXX>:-std=gnu++17>)
add_link_options(LINKER:--as-needed)
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
link_libraries(Threads::Threads ${CMAKE_DL_LIBS})

add_custom_target(hazards)
file(GLOB sources CONFIGURE_DEPENDS *.c *.cc)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  add_dependencies(hazards ${name})
  hazard_setting(${source} link flags)
  target_link_libraries(${name} PRIVATE ${flags})
  file(STRINGS ${source} has_module REGEX "^#ifdef MODULE")
  if(has_module)
    hazard_add_module(${name} ${source})
  endif()

  hazard_setting(${source} skip-modes skipped)
  foreach(mode IN LISTS modes)
    if(name MATCHES "${${mode}_hazards}" AND NOT mode IN_LIST skipped)
      hazard_add_test(${name} ${mode})
    endif()
  endforeach()
endforeach()
