waitlab_library(waitlab_attribute account.cc reference_rule.cc totals.cc)
target_sources(waitlab_attribute PRIVATE ambiguous_patterns.cc attribution.cc explanation.cc
                                         requests.cc)
target_link_libraries(waitlab_attribute PUBLIC waitlab_trace)

if(NOT EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/exact_rule.cc)
  target_sources(waitlab_attribute PRIVATE exact_rule_absent.cc)
endif()
