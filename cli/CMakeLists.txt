set(page_assets page.html page.css charts.js common.js report.js timeline.js tracks.js)
list(TRANSFORM page_assets PREPEND page/)
add_custom_command(
  OUTPUT page_assets.cc
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=page_assets.cc -P ${CMAKE_CURRENT_SOURCE_DIR}/page/embed.cmake
  DEPENDS page/embed.cmake ${page_assets}
  COMMENT "Embedding the page's HTML, CSS and scripts")

waitlab_library(waitlab_cli
  attribute_command.cc
  attribute_report.cc
  campaign_limits.cc
  commands.cc
  conform_command.cc
  explore_command.cc
  shrink_command.cc
  explain_command.cc
  explain_report.cc
  files.cc
  hunt_command.cc
  page/html.cc
  page/perfetto.cc
  page/timeline.cc
  page_assets.cc
  replay_command.cc
  run_command.cc
  run_page.cc
  run_report.cc
  run_timeline.cc
  run_workload.cc
  statement_report.cc
  table.cc
  trace_json.cc
  variant_table.cc)
target_compile_definitions(waitlab_cli PRIVATE ZLIB_CONST)
target_link_libraries(waitlab_cli
  PUBLIC waitlab_attribute waitlab_campaign waitlab_conform waitlab_replay waitlab_ring
  PRIVATE absl::strings absl::str_format nlohmann_json::nlohmann_json ZLIB::ZLIB)

waitlab_executable(waitlab main.cc)
target_link_libraries(waitlab PRIVATE waitlab_cli waitlab_builtin CLI11::CLI11)
add_dependencies(waitlab pg_waitlab waitlab_stager)
target_compile_definitions(waitlab PRIVATE WAITLAB_VERSION="${PROJECT_VERSION}"
                                           WAITLAB_DESCRIPTION="${PROJECT_DESCRIPTION}")
set_target_properties(waitlab PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
