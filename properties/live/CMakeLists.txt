waitlab_test(live_parts_test SOURCES parts_test.cc LIBRARIES waitlab_live waitlab_check)

# Against the oldest server that was found. The others meet the runtime in postgres/conform_test.sh.
if(WAITLAB_PG_MAJORS)
  set(majors ${WAITLAB_PG_MAJORS})
  list(SORT majors)
  list(GET majors 0 major)
  waitlab_test(live_host_test SOURCES host_test.cc LIBRARIES waitlab_live waitlab_search)
  target_compile_definitions(live_host_test PRIVATE
    WAITLAB_PROBE_DIR="${CMAKE_CURRENT_SOURCE_DIR}/probe"
    WAITLAB_CACHE_DIR="${CMAKE_CURRENT_BINARY_DIR}/cache"
    WAITLAB_PG_CONFIG="${WAITLAB_PG_CONFIG_${major}}")

  # One bug that takes a stale load to show, and one that takes a fault.
  foreach(mutant no-barrier-before-the-new-stamp panic-when-out-of-memory)
    add_test(NAME live.mutant.${mutant}
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/mutants/run.sh $<TARGET_FILE:waitlab> ${mutant})
    set_tests_properties(live.mutant.${mutant} PROPERTIES ENVIRONMENT MUTANT_SEEDS=1..2000)
  endforeach()
endif()

add_subdirectory(build)

add_test(NAME live.mutant_edits_apply COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/mutants/run.sh --edits)
