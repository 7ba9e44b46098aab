# A few quick real programs. tools/corpus/run, by hand, runs them all.
foreach(program bash git jq python-threads)
  set(command ${PROJECT_SOURCE_DIR}/tools/corpus/run $<TARGET_FILE:genc> ${program})
  genc_add_test(NAME program.${program}.default COMMAND ${command})
  genc_add_test(NAME program.${program}.eager
                COMMAND ${command} --env GENC_RECLAIM=eager --env GENC_COLLECT_EVERY=16M)
endforeach()
