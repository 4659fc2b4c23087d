waitlab_library(waitlab_files files.cc)
target_compile_definitions(waitlab_files PRIVATE ZLIB_CONST)
target_link_libraries(waitlab_files PUBLIC waitlab_trace PRIVATE absl::cleanup ZLIB::ZLIB)

file(GLOB commands CONFIGURE_DEPENDS *_command.cc)
waitlab_executable(waitlab ${commands} campaign_limits.cc flags.cc main.cc)
target_link_libraries(waitlab PRIVATE waitlab_files waitlab_report waitlab_replay waitlab_ring
                                      waitlab_builtin CLI11::CLI11)
add_dependencies(waitlab pg_waitlab waitlab_stager)
target_compile_definitions(waitlab PRIVATE WAITLAB_VERSION="${PROJECT_VERSION}"
                                           WAITLAB_DESCRIPTION="${PROJECT_DESCRIPTION}")
# One unit, because CLI11 is slow to compile.
set_target_properties(waitlab PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
                                         UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
