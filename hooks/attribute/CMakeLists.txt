waitlab_library(waitlab_attribute account.cc ambiguity.cc ambiguous_patterns.cc attribution.cc
                claim_table.cc claims.cc exact_rule.cc exact_scan.cc explainer.cc explanation.cc
                incident.cc reference_rule.cc reference_scan.cc request_rows.cc request_scan.cc
                request_summary.cc requests.cc spooled_attribution.cc statement_profiler.cc
                tallies.cc totals.cc totals_writer.cc wait_charger.cc)
target_link_libraries(waitlab_attribute PUBLIC waitlab_trace)
