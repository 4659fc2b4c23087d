find_library(WAITLAB_LIBDW dw REQUIRED)

# The overlay is part of the program, so that an installed waitlab needs no other file to build with.
set(overlay_entries "")
foreach(path overlay/port/atomics/arch-x86.h overlay/storage/s_lock.h overlay/prelude.h
             overlay/waitlab-cc.sh ../runtime/instrumentation.h
             ../../../hooks/postgres/fallback/xlocale.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  string(REGEX REPLACE "^(overlay|.*/runtime|.*/postgres)/" "" name ${path})
  string(APPEND overlay_entries "{\"${name}\", R\"overlay(${text})overlay\"},\n")
endforeach()
file(CONFIGURE OUTPUT overlay.inc CONTENT "@overlay_entries@" @ONLY)

waitlab_library(waitlab_live_build
  compiler.cc control_file.cc coverage.cc expression.cc extension.cc pg_config.cc
  private_installation.cc source_tree.cc symboliser.cc)
target_include_directories(waitlab_live_build PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(waitlab_live_build PUBLIC waitlab_support waitlab_trace
                                         PRIVATE absl::strings absl::cleanup ${WAITLAB_LIBDW})
# <filesystem> and Abseil's strings take longer to parse than these files do.
set_target_properties(waitlab_live_build PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
