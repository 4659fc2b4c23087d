waitlab_library(waitlab_files files.cc outputs.cc)
target_compile_definitions(waitlab_files PRIVATE ZLIB_CONST)
target_link_libraries(waitlab_files PUBLIC waitlab_trace PRIVATE absl::cleanup ZLIB::ZLIB)

waitlab_library(waitlab_server_client server_connection.cc server_recording.cc)
target_link_libraries(waitlab_server_client PUBLIC waitlab_trace
                      PRIVATE absl::strings ${CMAKE_DL_LIBS})
target_include_directories(waitlab_server_client SYSTEM PRIVATE ${PostgreSQL_INCLUDE_DIRS})

file(GLOB commands CONFIGURE_DEPENDS *_command.cc)
waitlab_executable(waitlab ${commands} campaign_flags.cc failures.cc flags.cc foreign_code.cc main.cc)
target_link_libraries(waitlab PRIVATE waitlab_files waitlab_report waitlab_model waitlab_live
                                      waitlab_builtin waitlab_server_client CLI11::CLI11 ZLIB::ZLIB)
add_dependencies(waitlab pg_waitlab waitlab_stager)
target_link_libraries(waitlab PRIVATE waitlab_import waitlab_reproducer)
target_compile_definitions(waitlab PRIVATE ZLIB_CONST WAITLAB_VERSION="${PROJECT_VERSION}"
                                           WAITLAB_DESCRIPTION="${PROJECT_DESCRIPTION}")
# One unit, because CLI11 is slow to compile.
set_target_properties(waitlab PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
                                         UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
waitlab_optimise_lightly(waitlab)
