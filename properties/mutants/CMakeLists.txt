add_library(waitlab_search_attribution OBJECT search_attribution.cc)
waitlab_configure(waitlab_search_attribution)
target_link_libraries(waitlab_search_attribution PRIVATE waitlab_search)

set(libraries waitlab_search waitlab_check waitlab_model waitlab_history waitlab_scenario waitlab_subject
    waitlab_engine waitlab_support waitlab_attribute waitlab_trace Boost::context absl::hash absl::city
    absl::low_level_hash absl::raw_hash_set absl::raw_logging_internal absl::str_format_internal
    absl::strings absl::throw_delegate absl::time)
waitlab_executable(search_attribution)
target_link_libraries(search_attribution PRIVATE waitlab_search_attribution waitlab_builtin
                                                 waitlab_model waitlab_search)

# What build.sh needs to build a mutant without CMake.
list(TRANSFORM libraries REPLACE ".+" "$<TARGET_FILE:\\0>")
set(inputs $<TARGET_OBJECTS:waitlab_search_attribution> $<TARGET_OBJECTS:waitlab_builtin>
    ${libraries})
file(GENERATE OUTPUT link_inputs.txt CONTENT "$<JOIN:${inputs},\n>\n")
file(GENERATE OUTPUT compiler.txt CONTENT "${CMAKE_CXX_COMPILER}\n")

add_test(NAME mutants.edits_apply COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/check_edits.sh)

waitlab_test(mutator_test SOURCES mutator_test.cc LIBRARIES waitlab_builtin waitlab_mutate)
