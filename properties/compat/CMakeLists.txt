# Each folder that is named for a release is held to. docs/compatibility.md says how to add one.
file(GLOB releases CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} [0-9]*)
foreach(release IN LISTS releases)
  set(check bash ${CMAKE_CURRENT_SOURCE_DIR}/check.sh $<TARGET_FILE:waitlab>
      ${CMAKE_CURRENT_SOURCE_DIR}/${release})
  foreach(topic commands failures package scenarios traces)
    add_test(NAME compat.${release}.${topic} COMMAND ${check} ${topic})
  endforeach()
  if(WAITLAB_PG_MAJORS)
    list(GET WAITLAB_PG_MAJORS 0 major)
    add_test(NAME compat.${release}.sql COMMAND ${check} sql ${WAITLAB_PG_CONFIG_${major}})
  endif()
endforeach()
