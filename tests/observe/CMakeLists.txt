# Leak checks in real processes, judged by the snapshots that they write.
foreach(name subject amounts pointers)
  add_executable(observe_${name} ${name}.c)
  target_compile_options(observe_${name} PRIVATE -O2 -fomit-frame-pointer -fno-builtin)
  target_link_libraries(observe_${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endforeach()

foreach(bytes 256 512)
  add_library(observe_plugin_${bytes} MODULE plugin.c)
  target_compile_options(observe_plugin_${bytes} PRIVATE -O2 -fomit-frame-pointer)
  target_compile_definitions(observe_plugin_${bytes} PRIVATE NAME=lose_${bytes} FRAME_BYTES=${bytes})
  add_dependencies(observe_subject observe_plugin_${bytes})
endforeach()

foreach(test amounts checks live pointers)
  genc_add_python_test(observe.${test} ${test}_test.py
                       LIBRARY=$<TARGET_FILE:genc> PROGRAMS=${CMAKE_CURRENT_BINARY_DIR})
endforeach()
