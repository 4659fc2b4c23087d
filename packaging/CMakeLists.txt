include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/waitlab)

install(TARGETS waitlab_record waitlab_thread_host waitlab_trace waitlab_attribute
        EXPORT waitlabTargets
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} ${CMAKE_INSTALL_INCLUDEDIR}/waitlab)
install(EXPORT waitlabTargets NAMESPACE waitlab:: DESTINATION ${package_dir})
# Apart, since only its users need Abseil and Boost.
install(TARGETS waitlab_testbed EXPORT waitlabTestbed INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT waitlabTestbed NAMESPACE waitlab:: DESTINATION ${package_dir})
write_basic_package_version_file(waitlabConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES waitlabConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/waitlabConfigVersion.cmake
              ../cmake/WaitlabExtension.cmake ../cmake/WaitlabSubject.cmake
        DESTINATION ${package_dir})

# An installed header is a promise, so these are only the entry points and what they include.
install(DIRECTORY ../hooks/include/waitlab ../sim/include/waitlab TYPE INCLUDE)
set(header_dir ${CMAKE_INSTALL_INCLUDEDIR}/waitlab/hooks)
install(DIRECTORY ../hooks/record DESTINATION ${header_dir} FILES_MATCHING PATTERN "*.h")
install(FILES ../hooks/trace/input_error.h ../hooks/trace/trace.h ../hooks/trace/trace_reader.h
        DESTINATION ${header_dir}/trace)
install(FILES ../hooks/attribute/account.h ../hooks/attribute/exact_rule.h
              ../hooks/attribute/reference_rule.h ../hooks/attribute/totals.h
        DESTINATION ${header_dir}/attribute)

add_custom_command(OUTPUT waitlab.1
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/manual.sh $<TARGET_FILE:waitlab> waitlab.1
  DEPENDS waitlab manual.sh
  COMMENT "Writing the manual page")
add_custom_target(waitlab_manual ALL DEPENDS waitlab.1)

install(TARGETS waitlab)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/waitlab.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES waitlab.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME waitlab)
install(DIRECTORY ../corpus DESTINATION ${CMAKE_INSTALL_DATADIR}/waitlab
        FILES_MATCHING PATTERN "*.scn" PATTERN fuzz EXCLUDE PATTERN traces EXCLUDE)
# A failure's steps take the names of variables from these.
install(DIRECTORY ../hooks/record DESTINATION ${CMAKE_INSTALL_DATADIR}/waitlab/hooks
        PATTERN native EXCLUDE PATTERN CMakeLists.txt EXCLUDE)
install(FILES ../README.md ../LICENSE TYPE DOC)
install(DIRECTORY ../docs ../examples TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The waitlab contributors")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS libpq5)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS postgresql-15)
set(CPACK_STRIP_FILES ON)
include(CPack)
