add_subdirectory(record)
add_subdirectory(trace)
add_subdirectory(attribute)
