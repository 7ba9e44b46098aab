# Go and Rust programs that call C. They end as hazards do, so the hazards' script runs them.
add_library(host_blocks STATIC blocks.c)
target_include_directories(host_blocks PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(host_blocks PROPERTIES POSITION_INDEPENDENT_CODE ON)

# Builds the hazard `name` by the command that follows, or reports a skip without the compiler.
function(host_add name program compiler source)
  if(NOT compiler)
    genc_add_test(NAME hazard.${name}.default
                  COMMAND sh -c "echo skipped: needs ${program} && exit 77")
    return()
  endif()
  add_custom_command(OUTPUT ${programs}/${name} DEPENDS ${source} host_blocks VERBATIM
                     COMMAND ${ARGN} -o ${programs}/${name} ${CMAKE_CURRENT_SOURCE_DIR}/${source})
  add_custom_target(${name} ALL DEPENDS ${programs}/${name})
  foreach(mode default minor sliced disguise)
    hazard_add_test(${name} ${mode})
  endforeach()
endfunction()

set(programs ${PROJECT_BINARY_DIR}/tests/hazards)
find_program(GO go)
find_program(RUSTC rustc)
host_add(host_go go ${GO} host.go
         ${CMAKE_COMMAND} -E env CGO_ENABLED=1 CGO_LDFLAGS=$<TARGET_FILE:host_blocks>
         GOCACHE=${CMAKE_CURRENT_BINARY_DIR}/go-cache GOPATH=${CMAKE_CURRENT_BINARY_DIR}/go
         ${GO} build)
host_add(host_rust rustc ${RUSTC} host.rs
         ${CMAKE_COMMAND} -E env --unset=MAKEFLAGS --unset=MFLAGS ${RUSTC} --edition 2021 -C opt-level=1
         -L $<TARGET_FILE_DIR:host_blocks> -l static=host_blocks)
