# The recorder on its production platform: real memory, clock, threads and signals.
waitlab_test(native_test
  SOURCES hook_contract_test.cc marker_test.cc scope_test.cc model_test.cc statistics_test.cc stress_test.cc
  LIBRARIES waitlab_thread_host)
# This one is its own host.
waitlab_test(collector_life_test SOURCES collector_life_test.cc LIBRARIES waitlab_record)
