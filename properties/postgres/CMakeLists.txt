waitlab_test(call_timer_test SOURCES call_timer_test.cc LIBRARIES waitlab_record)
waitlab_test(imports_test SOURCES imports_test.cc ../../hooks/postgres/imports.cc
             LIBRARIES ${CMAKE_DL_LIBS})

# Each script runs against every server that was found. clusters.sh says what it can rely on.
foreach(major IN LISTS WAITLAB_PG_MAJORS)
  foreach(script answers_test conform_test extension_test installed_test privileges_test record_test
                 soak totals_test export_test import_test)
    string(REGEX REPLACE "_test$" "" name postgres${major}.${script})
    add_test(NAME ${name} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/${script}.sh
                                  $<TARGET_FILE:waitlab> ${WAITLAB_PG_CONFIG_${major}})
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 LABELS postgres TIMEOUT 600)
  endforeach()
endforeach()
