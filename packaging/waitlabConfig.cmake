include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/waitlabTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/WaitlabSubject.cmake)
