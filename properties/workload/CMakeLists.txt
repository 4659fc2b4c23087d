waitlab_test(workload_test SOURCES generated_test.cc workload_test.cc
             LIBRARIES waitlab_model waitlab_search waitlab_builtin)
