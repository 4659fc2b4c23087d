add_subdirectory(build)
add_subdirectory(runtime)
add_subdirectory(stager)

file(GLOB sources CONFIGURE_DEPENDS *.cc staging/*.cc)
waitlab_library(waitlab_live ${sources})
target_link_libraries(waitlab_live PUBLIC waitlab_history waitlab_live_build absl::strings)
set_target_properties(waitlab_live PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
add_dependencies(waitlab_live waitlab_runtime waitlab_stager)
