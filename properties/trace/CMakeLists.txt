waitlab_test(trace_test SOURCES file_forms_test.cc spool_test.cc text_test.cc
             LIBRARIES waitlab_trace)

foreach(major IN LISTS WAITLAB_PG_MAJORS)
  add_test(NAME postgres${major}.psql_forms
           COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/psql_forms_test.sh $<TARGET_FILE:waitlab>
                   ${WAITLAB_PG_CONFIG_${major}})
  set_tests_properties(postgres${major}.psql_forms
                       PROPERTIES SKIP_RETURN_CODE 77 LABELS postgres TIMEOUT 600)
endforeach()
