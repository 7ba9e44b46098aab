# Leak checks in real processes, judged by the snapshots that they write.
add_executable(observe_subject subject.c)
target_compile_options(observe_subject PRIVATE -O2 -fomit-frame-pointer -fno-builtin)
target_link_libraries(observe_subject PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

foreach(bytes 256 512)
  add_library(observe_plugin_${bytes} MODULE plugin.c)
  target_compile_options(observe_plugin_${bytes} PRIVATE -O2 -fomit-frame-pointer)
  target_compile_definitions(observe_plugin_${bytes} PRIVATE NAME=lose_${bytes} FRAME_BYTES=${bytes})
  add_dependencies(observe_subject observe_plugin_${bytes})
endforeach()

foreach(test checks live)
  genc_add_python_test(observe.${test} ${test}_test.py
                       LIBRARY=$<TARGET_FILE:genc> PROGRAMS=${CMAKE_CURRENT_BINARY_DIR})
endforeach()
