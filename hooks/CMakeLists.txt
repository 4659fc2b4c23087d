add_subdirectory(record)
add_subdirectory(trace)
target_sources(waitlab_trace PRIVATE trace/plain_row.cc)
add_subdirectory(attribute)
