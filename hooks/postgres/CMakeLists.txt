include(${PROJECT_SOURCE_DIR}/cmake/Postgres.cmake)

get_property(record_sources GLOBAL PROPERTY WAITLAB_RECORD_SOURCES)
waitlab_postgres_module(pg_waitlab
  SOURCES ${record_sources} ../record/native/clock.cc imports.cc module.cc server_hooks.cc
          server_process.cc shared_memory.cc sql_statistics.cc sql_totals.cc sql_trace.cc
          timed_calls.cc
  LIBRARIES waitlab_attribute waitlab_trace)

foreach(file pg_waitlab.control pg_waitlab--0.1.sql)
  configure_file(${file} ${WAITLAB_PG_OUTPUT}/${file} COPYONLY)
  install(FILES ${file} DESTINATION lib/waitlab)
endforeach()

foreach(major IN LISTS WAITLAB_PG_MAJORS)
  waitlab_pg_config(libraries ${WAITLAB_PG_CONFIG_${major}} --pkglibdir)
  waitlab_pg_config(share ${WAITLAB_PG_CONFIG_${major}} --sharedir)
  install(TARGETS pg_waitlab_${major} DESTINATION ${libraries}
          COMPONENT pg_waitlab_${major} EXCLUDE_FROM_ALL)
  install(FILES pg_waitlab.control pg_waitlab--0.1.sql DESTINATION ${share}/extension
          COMPONENT pg_waitlab_${major} EXCLUDE_FROM_ALL)
endforeach()
