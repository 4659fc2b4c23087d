waitlab_test(trace_test SOURCES file_forms_test.cc text_test.cc LIBRARIES waitlab_trace)
