# waitlab::testbed is the whole simulator in one archive, so that its parts stay ours to change. The
# linker takes the built-in recorder from it only if the program defines no subject.
set(parts support engine subject scenario history model check search live live_build builtin)
list(TRANSFORM parts REPLACE ".+" "$<TARGET_OBJECTS:waitlab_\\0>")
waitlab_library(waitlab_testbed testbed.cc ${parts})
add_library(waitlab::testbed ALIAS waitlab_testbed)
waitlab_optimise_lightly(waitlab_testbed)
set_target_properties(waitlab_testbed PROPERTIES EXPORT_NAME testbed)
add_dependencies(waitlab_testbed waitlab_runtime waitlab_stager)

target_include_directories(waitlab_testbed PUBLIC $<BUILD_INTERFACE:${waitlab_SOURCE_DIR}/sim/include>)
target_compile_definitions(waitlab_testbed
  PRIVATE $<TARGET_PROPERTY:waitlab_support,INTERFACE_COMPILE_DEFINITIONS>
  INTERFACE $<BUILD_INTERFACE:WAITLAB_PROGRAM="${waitlab_BINARY_DIR}/bin/waitlab">
            $<INSTALL_INTERFACE:WAITLAB_PROGRAM="$<INSTALL_PREFIX>/${CMAKE_INSTALL_BINDIR}/waitlab">)
get_target_property(libraries waitlab_support LINK_LIBRARIES)
target_link_libraries(waitlab_testbed PRIVATE waitlab_attribute ${libraries} Boost::context dw ${CMAKE_DL_LIBS})
target_link_options(waitlab_testbed INTERFACE "LINKER:--export-dynamic-symbol=waitlab_*_at")
