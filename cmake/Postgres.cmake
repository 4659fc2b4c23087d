# Finds the PostgreSQL servers to build modules for. With none, the modules are left out.
#
# Sets WAITLAB_PG_MAJORS, and WAITLAB_PG_CONFIG_<major> for each.
include_guard(GLOBAL)

set(WAITLAB_PG_CONFIGS "" CACHE STRING
    "The pg_config of each server to build for, besides the system's and the environment's")
set(WAITLAB_PG_OUTPUT ${PROJECT_BINARY_DIR}/lib/postgresql CACHE INTERNAL "")

function(waitlab_pg_config result pg_config option)
  execute_process(COMMAND ${pg_config} ${option} OUTPUT_VARIABLE output ERROR_QUIET
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  set(${result} "${output}" PARENT_SCOPE)
endfunction()

function(waitlab_find_servers)
  string(REPLACE ":" ";" named "${WAITLAB_PG_CONFIGS};$ENV{WAITLAB_PG_CONFIGS}")
  file(GLOB packaged /usr/lib/postgresql/*/bin/pg_config)
  set(majors "")
  foreach(pg_config ${named} ${packaged} pg_config)
    waitlab_pg_config(version ${pg_config} --version)
    waitlab_pg_config(headers ${pg_config} --includedir-server)
    waitlab_pg_config(programs ${pg_config} --bindir)
    string(REGEX MATCH "[0-9]+" major "${version}")
    if(NOT EXISTS ${headers}/postgres.h OR NOT EXISTS ${programs}/postgres
       OR NOT major MATCHES "^1[5-8]$")
      if(pg_config IN_LIST named)
        message(WARNING "${pg_config} is not that of a PostgreSQL 15 to 18 with server headers")
      endif()
    elseif(NOT major IN_LIST majors)
      list(APPEND majors ${major})
      set(WAITLAB_PG_CONFIG_${major} ${programs}/pg_config CACHE INTERNAL "")
    endif()
  endforeach()
  # A stock server has no sanitizer's runtime for a module to call.
  if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    set(majors "")
  endif()
  set(WAITLAB_PG_MAJORS "${majors}" CACHE INTERNAL "")
  message(STATUS "PostgreSQL versions to build pg_waitlab for: ${majors}")
endfunction()
waitlab_find_servers()

# waitlab_postgres_module(NAME SOURCES file... LIBRARIES target...) builds <major>/NAME.so for each
# server. NAME.args holds the compiler's arguments, so that `waitlab conform` can build it for
# a server that was not known here.
function(waitlab_postgres_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  # PostgreSQL's own code is compiled on these two assumptions, and its headers share them.
  set(options -fno-strict-aliasing -fwrapv)
  list(APPEND options -fvisibility=hidden -fno-plt
       -idirafter${PROJECT_SOURCE_DIR}/hooks/postgres/fallback)
  set(link_options -Wl,--exclude-libs,ALL)
  add_custom_target(${name})
  if(arg_LIBRARIES)
    add_dependencies(${name} ${arg_LIBRARIES})
  endif()
  foreach(major IN LISTS WAITLAB_PG_MAJORS)
    set(target ${name}_${major})
    add_library(${target} MODULE ${arg_SOURCES})
    waitlab_configure(${target})
    waitlab_pg_config(headers ${WAITLAB_PG_CONFIG_${major}} --includedir-server)
    target_include_directories(${target} SYSTEM PRIVATE ${headers})
    target_compile_options(${target} PRIVATE ${options})
    target_link_options(${target} PRIVATE ${link_options})
    target_link_libraries(${target} PRIVATE ${arg_LIBRARIES})
    # As one unit, so that the recorder is inlined into the hooks.
    set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
                          UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
                          LIBRARY_OUTPUT_DIRECTORY ${WAITLAB_PG_OUTPUT}/${major})
    add_dependencies(${name} ${target})
    install(TARGETS ${target} DESTINATION lib/waitlab/${major})
  endforeach()

  list(TRANSFORM arg_SOURCES PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ REGEX "^[^/]")
  list(TRANSFORM arg_LIBRARIES REPLACE ".+" "$<TARGET_FILE:\\0>")
  string(JOIN "\n" arguments ${CMAKE_CXX_COMPILER} -std=c++20 -O2 -shared -fPIC ${options}
         ${link_options} -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/hooks/include
         ${arg_SOURCES} ${arg_LIBRARIES})
  file(GENERATE OUTPUT ${WAITLAB_PG_OUTPUT}/${name}.args CONTENT "${arguments}\n")
endfunction()
