# Tests a PostgreSQL extension under waitlab. docs/example-extension.md is the guide.
# find_package(waitlab) provides this function.
include_guard(GLOBAL)

# waitlab_add_extension_test(NAME FOLDER [TIME 30s] [PG_CONFIG file] [ARGUMENTS argument...])
# adds a test that fails if `waitlab explore` finds anything wrong with the extension in FOLDER.
function(waitlab_add_extension_test name folder)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "TIME;PG_CONFIG" "ARGUMENTS")
  if(TARGET waitlab)
    set(program waitlab)
  else()
    # The package's CMake files are in lib/cmake/waitlab, or in lib/ARCHITECTURE/cmake/waitlab.
    set(here ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
    find_program(WAITLAB_PROGRAM waitlab HINTS ${here}/../../../bin ${here}/../../../../bin REQUIRED)
    set(program ${WAITLAB_PROGRAM})
  endif()
  if(NOT arg_TIME)
    set(arg_TIME 30s)
  endif()
  if(arg_PG_CONFIG)
    list(APPEND arg_ARGUMENTS --pg-config ${arg_PG_CONFIG})
  endif()
  cmake_path(ABSOLUTE_PATH folder)
  add_test(NAME ${name} COMMAND ${program} explore --extension ${folder} --time ${arg_TIME}
                                ${arg_ARGUMENTS})
endfunction()
