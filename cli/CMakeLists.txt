waitlab_library(waitlab_cli
  attribute_command.cc
  commands.cc
  files.cc
  table.cc)
target_compile_definitions(waitlab_cli PRIVATE ZLIB_CONST)
target_link_libraries(waitlab_cli
  PUBLIC waitlab_attribute
  PRIVATE absl::strings absl::str_format nlohmann_json::nlohmann_json ZLIB::ZLIB)

waitlab_executable(waitlab main.cc)
target_link_libraries(waitlab PRIVATE waitlab_cli CLI11::CLI11)
target_compile_definitions(waitlab PRIVATE WAITLAB_VERSION="${PROJECT_VERSION}"
                                           WAITLAB_DESCRIPTION="${PROJECT_DESCRIPTION}")
set_target_properties(waitlab PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
