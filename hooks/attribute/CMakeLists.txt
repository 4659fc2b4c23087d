waitlab_library(waitlab_attribute account.cc reference_rule.cc totals.cc)
target_link_libraries(waitlab_attribute PUBLIC waitlab_trace)
