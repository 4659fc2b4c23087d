add_subdirectory(record)
add_subdirectory(trace)
add_subdirectory(attribute)
if(PROJECT_IS_TOP_LEVEL OR WAITLAB_TESTBED)
  add_subdirectory(postgres)
endif()

# The same names whether the libraries are installed or fetched.
foreach(name record thread_host trace attribute)
  add_library(waitlab::${name} ALIAS waitlab_${name})
  set_target_properties(waitlab_${name} PROPERTIES EXPORT_NAME ${name})
endforeach()
