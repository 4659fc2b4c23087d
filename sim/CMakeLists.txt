function(waitlab_sim_library folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  list(FILTER sources EXCLUDE REGEX "/builtin\\.cc$")
  waitlab_library(waitlab_${folder} ${sources})
  target_link_libraries(waitlab_${folder} PUBLIC ${ARGN})
endfunction()

find_package(Threads REQUIRED)

waitlab_sim_library(engine Boost::context)
waitlab_sim_library(subject waitlab_engine waitlab_trace ${CMAKE_DL_LIBS})
waitlab_sim_library(scenario waitlab_engine waitlab_trace)
waitlab_sim_library(server waitlab_scenario waitlab_subject waitlab_attribute)
waitlab_sim_library(check waitlab_server)
waitlab_sim_library(campaign waitlab_check)
waitlab_sim_library(conform waitlab_check Threads::Threads)
add_subdirectory(conform/stager)

# A subject in a shared library finds the seam in the program that loads it.
target_link_options(waitlab_subject INTERFACE "LINKER:--export-dynamic-symbol=waitlab_*_at")

# hooks/record, bound to the simulator. Programs link this or another subject.
get_property(record_sources GLOBAL PROPERTY WAITLAB_RECORD_SOURCES)
add_library(waitlab_builtin OBJECT ${record_sources} subject/builtin.cc)
waitlab_configure(waitlab_builtin)
target_compile_definitions(waitlab_builtin PUBLIC WAITLAB_PLATFORM_BINDING="sim/subject/binding.h")
target_link_libraries(waitlab_builtin PUBLIC waitlab_subject)

# A run is mostly small calls between these libraries' files, which one unit lets the compiler inline.
set_target_properties(waitlab_engine waitlab_server waitlab_builtin PROPERTIES
                      UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

waitlab_sim_library(replay waitlab_builtin)
waitlab_sim_library(ring waitlab_builtin waitlab_check)
