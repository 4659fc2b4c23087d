file(GLOB page_assets CONFIGURE_DEPENDS page/*.html page/*.css page/*.js)
add_custom_command(
  OUTPUT page_assets.cc
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=page_assets.cc -P ${CMAKE_CURRENT_SOURCE_DIR}/page/embed.cmake
  DEPENDS page/embed.cmake ${page_assets}
  COMMENT "Embedding the page's HTML, CSS and scripts")

file(GLOB sources CONFIGURE_DEPENDS *.cc page/*.cc)
waitlab_library(waitlab_report ${sources} page_assets.cc)
target_link_libraries(waitlab_report PUBLIC waitlab_attribute waitlab_conform waitlab_mutate
                      absl::strings absl::str_format absl::time nlohmann_json::nlohmann_json)

# One unit, because the JSON library is slow to compile. The page's scripts change more often.
set_target_properties(waitlab_report PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(page_assets.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
waitlab_optimise_lightly(waitlab_report)
