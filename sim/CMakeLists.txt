# One library for each folder, which may use only those that it links. docs/architecture.md draws them.
function(waitlab_sim_library folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc ${folder}/faults/*.cc ${folder}/properties/*.cc)
  list(FILTER sources EXCLUDE REGEX "/builtin\\.cc$")
  waitlab_library(waitlab_${folder} ${sources})
  target_link_libraries(waitlab_${folder} PUBLIC ${ARGN})
  # A run is mostly small calls between a library's files, which one unit lets the compiler inline.
  set_target_properties(waitlab_${folder} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()

waitlab_sim_library(support waitlab_trace absl::btree absl::cleanup absl::flat_hash_map absl::function_ref
                    absl::node_hash_map absl::raw_logging_internal absl::str_format absl::strings absl::time)
waitlab_sim_library(engine waitlab_support Boost::context)
waitlab_sim_library(subject waitlab_engine ${CMAKE_DL_LIBS})
waitlab_sim_library(scenario waitlab_engine)
waitlab_sim_library(history waitlab_scenario waitlab_attribute)
waitlab_sim_library(model waitlab_history waitlab_subject)
waitlab_sim_library(check waitlab_history)
waitlab_sim_library(search waitlab_check)
target_include_directories(waitlab_search PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/include)
# A library of properties finds this function in the program that loads it.
target_link_options(waitlab_search INTERFACE "LINKER:--export-dynamic-symbol=waitlab_add_property")
waitlab_sim_library(import waitlab_check)
waitlab_sim_library(reproducer waitlab_search)
waitlab_optimise_lightly(waitlab_reproducer)
add_subdirectory(live)
add_subdirectory(mutate)
waitlab_sim_library(conform waitlab_search waitlab_live)
waitlab_optimise_lightly(waitlab_search waitlab_conform waitlab_live waitlab_live_build)
# These two see every event of a workload.
set_source_files_properties(search/workload_run.cc search/piecewise_explainer.cc PROPERTIES
                            SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
# Abseil's own assertions cost a tenth of a run. WAITLAB_CHECK does not depend on this.
target_compile_definitions(waitlab_support PUBLIC $<$<CONFIG:Release>:NDEBUG>)

# A subject in a shared library finds the seam in the program that loads it.
target_link_options(waitlab_subject INTERFACE "LINKER:--export-dynamic-symbol=waitlab_*_at")

# hooks/record, bound to the simulator. Programs link this or another subject.
get_property(record_sources GLOBAL PROPERTY WAITLAB_RECORD_SOURCES)
add_library(waitlab_builtin OBJECT ${record_sources} subject/builtin.cc)
waitlab_configure(waitlab_builtin)
target_compile_definitions(waitlab_builtin PUBLIC WAITLAB_PLATFORM_BINDING="sim/subject/binding.h")
target_link_libraries(waitlab_builtin PUBLIC waitlab_subject)
set_target_properties(waitlab_builtin PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

waitlab_inline_freely(waitlab_engine waitlab_subject waitlab_history waitlab_model waitlab_check
                      waitlab_builtin)

add_subdirectory(testbed)
