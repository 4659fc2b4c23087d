waitlab_library(waitlab_attribute account.cc ambiguous_patterns.cc attribution.cc claims.cc
                exact_rule.cc explanation.cc incident.cc reference_rule.cc requests.cc totals.cc)
target_link_libraries(waitlab_attribute PUBLIC waitlab_trace)
