include(${PROJECT_SOURCE_DIR}/cmake/Postgres.cmake)

get_property(record_sources GLOBAL PROPERTY WAITLAB_RECORD_SOURCES)
waitlab_postgres_module(pg_waitlab
  SOURCES ${record_sources} ../record/native/clock.cc activity.cc imports.cc lock_wait.cc module.cc
          note_taker.cc query_ids.cc recording.cc recording_text.cc server_hooks.cc
          server_process.cc shared_memory.cc sql_io.cc sql_recording.cc sql_statistics.cc
          sql_totals.cc sql_trace.cc timed_calls.cc timed_io.cc
  LIBRARIES waitlab_attribute waitlab_trace)

set(extension_files pg_waitlab.control pg_waitlab--0.1.sql pg_waitlab--0.1--0.2.sql)
foreach(file IN LISTS extension_files)
  configure_file(${file} ${WAITLAB_PG_OUTPUT}/${file} COPYONLY)
  install(FILES ${file} DESTINATION lib/waitlab)
endforeach()

foreach(major IN LISTS WAITLAB_PG_MAJORS)
  waitlab_pg_config(libraries ${WAITLAB_PG_CONFIG_${major}} --pkglibdir)
  waitlab_pg_config(share ${WAITLAB_PG_CONFIG_${major}} --sharedir)
  install(TARGETS pg_waitlab_${major} DESTINATION ${libraries}
          COMPONENT pg_waitlab_${major} EXCLUDE_FROM_ALL)
  install(FILES ${extension_files} DESTINATION ${share}/extension
          COMPONENT pg_waitlab_${major} EXCLUDE_FROM_ALL)
endforeach()
