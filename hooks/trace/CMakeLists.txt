waitlab_library(waitlab_trace input_error.cc trace.cc)
