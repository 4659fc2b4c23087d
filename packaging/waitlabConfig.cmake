include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/waitlabTargets.cmake)

# waitlab::testbed is there if what it links is.
if(CMAKE_CXX_COMPILER_LOADED)
  find_package(absl QUIET)
  find_package(Boost QUIET COMPONENTS context)
  if(absl_FOUND AND TARGET Boost::context)
    include(${CMAKE_CURRENT_LIST_DIR}/waitlabTestbed.cmake)
  endif()
endif()

include(${CMAKE_CURRENT_LIST_DIR}/WaitlabExtension.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/WaitlabSubject.cmake)
