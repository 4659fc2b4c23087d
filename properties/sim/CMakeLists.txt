waitlab_test(sim_test
  SOURCES checker_test.cc engine_test.cc litmus_test.cc run_properties_test.cc scenario_test.cc
          search_test.cc server_test.cc boundaries_test.cc
  LIBRARIES waitlab_builtin waitlab_model waitlab_search)
